// Building the page. Strings only ever become text nodes, so nothing in a note can be markup.

import { icon } from "./icons.js";

/** `h("p.hint", {title}, ...children)`. Children that are null, undefined or false are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isThere(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isThere));
  return element;
}

/** Fills the element unless it shows just that already, so that focus stays and a screen reader is not told twice. */
export function update(element, ...children) {
  const updated = fill(element.cloneNode(), children);
  if (updated.isEqualNode(element)) return;
  const focused = element.contains(document.activeElement) ? document.activeElement.id : "";
  fill(element, [...updated.childNodes]);
  document.getElementById(focused || null)?.focus({ preventScroll: true });
}

function isThere(value) {
  return value !== null && value !== undefined && value !== false;
}

export function heading(title, subtitle, ...actions) {
  return h("header.heading", {},
    h("div", {}, h("h1", { id: "title", tabindex: -1 }, title), h("p.hint", {}, subtitle)),
    actions,
  );
}

/** Links between the parts of one view. `links` has each one's address by its title. */
export function tabs(links, shown) {
  return h("div.tabs", {}, Object.entries(links).map(([title, href]) =>
    h("a", { id: `tab-${title}`, href, "aria-current": title === shown && "page" }, title)));
}

export function empty(title, hint) {
  return h("div.empty", {}, h("h2", {}, title), h("p.hint", {}, hint));
}

export function badge(text, tone = "plain") {
  return h(`span.badge.${tone}`, {}, text);
}

export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

/** A list to choose from. `choices` are pairs of a value and its label. */
export function select(attributes, choices, chosen) {
  return h("select", attributes,
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

export function problem(message) {
  return h("p.problem", { role: "alert" }, message);
}

export function warning(...content) {
  return h("p.warning", {}, icon("warning"), h("span", {}, content));
}

/** A user's text, in its own direction of writing. */
export function quote(...content) {
  return h("blockquote.text", { dir: "auto" }, content);
}

export function fields(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => isThere(value));
  return h("dl.fields", {}, given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}
