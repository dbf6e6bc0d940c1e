// Notes as the rows of a list.

import { action } from "./actions.js";
import { given, session } from "./api.js";
import { badge, h } from "./dom.js";
import { cut, day, moment, plain, statement } from "./format.js";
import { icon } from "./icons.js";
import { excerpt } from "./marks.js";
import { showNote } from "./note-details.js";
import { editNote } from "./note-editor.js";
import { deleteNote } from "./note-removal.js";
import { link } from "./route.js";

const LABEL_MAX_CHARS = 60;

/** Returns the notes as a list of this name. `buttons` gives what can be done to one, as functions by their labels. */
export function noteList(notes, name, buttons = usualButtons) {
  return h("ul.notes.card", { "aria-label": name }, notes.map((note) => noteRow(note, name, buttons(note))));
}

function usualButtons() {
  return { Details: showNote, ...(session.may("write") && { Edit: editNote, Delete: deleteNote }) };
}

function noteRow(note, listName, buttons) {
  // With an id, a button keeps the focus when its list is drawn again.
  const button = (selector, label, work) =>
    h(selector, { id: `${listName}-${label}-${note.id}`, onclick: action(() => work(note)) }, label);
  const { parts, isCut } = excerpt(note.memory, note.matches);
  return h(note.superseded || note.replaced_by || note.expired ? "li.note.past" : "li.note", {},
    h("div.note-head", {},
      h("p.text", { dir: "auto" }, parts),
      typeof note.score === "number" && score(note.score),
    ),
    isCut && button("button.link", "Show all of it", showNote),
    h("div.labels", {}, labels(note)),
    h("footer", {},
      source(note),
      h("div.actions", {}, Object.entries(buttons).map(([label, work]) => button("button.quiet", label, work))),
    ),
  );
}

export function source(note) {
  const { node, api_key: apiKey, verified } = note.provenance;
  return h("div.source", {},
    h("span.origin", { title: verified ? "The text matches its hash" : "Not verified" },
      icon(verified ? "verified" : "warning"), node),
    apiKey && h("span", { title: "The API key that wrote this text" }, `by ${apiKey}`),
    h("time", { datetime: note.created_at, title: moment(note.created_at) }, day(note.created_at)),
  );
}

function score(value) {
  return h("span.score", { title: "How well it matches" },
    h("span.meter", {}, h("span", { style: { width: `${value * 100}%` } })),
    value.toFixed(2),
  );
}

/** An event is over, but it still happened. */
function isOutdated(fact) {
  return fact.state === "retired" && fact.relation !== "event";
}

function labels(note) {
  const { tags, ...metadata } = note.metadata ?? {};
  const own = given({
    user: session.user ? null : note.user_id,
    agent: note.agent_id,
    project: note.project,
    circle: note.circle,
    "said by": note.actor_id ?? (note.role === "user" ? null : note.role),
  });
  const pairs = [...Object.entries(own), ...Object.entries(given(metadata))];
  return [
    note.deleted_at && badge(`deleted ${moment(note.deleted_at)} on ${note.deleted_on}`, "bad"),
    note.expiration_date && expiry(note),
    (note.superseded || note.replaced_by) ? badge("superseded", "warn") : null,
    note.sandboxed && badge("sandboxed", "warn"),
    (note.facts ?? []).map((fact) => factLink(fact, note)),
    [tags ?? []].flat().map((tag) => badge(cut(`#${plain(tag)}`, LABEL_MAX_CHARS))),
    pairs.map(([name, value]) => badge(cut(`${name}: ${plain(value)}`, LABEL_MAX_CHARS))),
  ];
}

function expiry(note) {
  const lastDay = day(note.expiration_date);
  return note.expired ? badge(`expired ${lastDay}`, "warn") : badge(`expires ${lastDay}`);
}

function factLink(fact, note) {
  const href = link("timeline", { entity: fact.subject }, note.user_id);
  return h(isOutdated(fact) ? "a.badge.fact.retired" : "a.badge.fact", { href }, statement(fact));
}
