// The sidebar: whose notes are shown, the views with what waits in each, and the key.

import { session, signOut } from "./api.js";
import { field, h, select } from "./dom.js";
import { icon } from "./icons.js";
import { current, link } from "./route.js";
import { syncSummary } from "./sync.js";
import { isOffered, VIEWS } from "./views.js";

export function brand() {
  return h("div.brand", {}, h("img", { src: "console/logo.svg", alt: "" }), h("span", {}, "mnemule"));
}

export function sidebarParts(shown) {
  const names = [...VIEWS.keys()].filter((name) => isOffered(name) && !VIEWS.get(name).under);
  const leave = { id: "sign-out", "aria-label": "Sign out", title: "Sign out", onclick: signOut };
  return [
    brand(),
    userPicker(),
    h("nav", { "aria-label": "Views" }, names.map((name) => viewLink(name, VIEWS.get(shown).under ?? shown))),
    h("div.account", {},
      h("div", {}, h("strong", {}, session.me.name), h("span", {}, `${session.me.role} key`)),
      h("button.quiet.square", leave, icon("leave")),
    ),
  ];
}

function viewLink(name, shown) {
  const toTop = () => scrollTo(0, 0);
  return h("a", { id: `view-${name}`, href: link(name), "aria-current": name === shown && "page", onclick: toTop },
    icon(name),
    h("span", {}, VIEWS.get(name).title),
    name === "sync" && syncMark(),
    countMark(session.overview && VIEWS.get(name).waiting?.(session.overview)),
  );
}

function countMark(count) {
  return count > 0 && h("span.count", {}, count.toLocaleString());
}

function syncMark() {
  const summary = syncSummary();
  return summary && h(`span.count.${summary.tone}`, {}, summary.word);
}

function userPicker() {
  const names = new Set([...(session.overview?.users ?? []).map((user) => user.user_id), session.user]);
  if (!session.me.user_id) names.add("");
  const pick = (event) => {
    const { view, params } = current();
    session.user = event.target.value;
    // A question and its period carry over to the other user. A page number or a thing would mean nothing there.
    location.hash = link(view, { q: params.q, from: params.from, to: params.to });
  };
  const choices = [...names].sort((one, other) => one.localeCompare(other)).map((name) => [name, name || "Any user"]);
  return field("User", select({ id: "user", onchange: pick }, choices, session.user));
}
