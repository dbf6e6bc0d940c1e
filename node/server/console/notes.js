// Searching and browsing notes.

import { get, given, send, session } from "./api.js";
import { action, badge, empty, field, h, heading, icon } from "./dom.js";
import { counted, cut, day, plain, valueOf, words } from "./format.js";
import { addNote, deleteNote, editNote, eraseUser, showNote } from "./note-dialogs.js";
import { go, link } from "./route.js";

const PAGE_MAX_NOTES = 30;
const CARD_MAX_CHARS = 600;
const LABEL_MAX_CHARS = 60;

export async function notesView(params) {
  const scope = given({ user_id: session.user, agent_id: params.agent, run_id: params.run });
  const total = session.users?.find((user) => user.user_id === session.user)?.notes ?? 0;
  const add = h("button.solid", { id: "add", onclick: () => addNote(scope) }, icon("plus"), "Add note");
  return [
    heading("Notes", session.user ? `${counted(total, "note")} of ${session.user}` : "Of any user",
      session.may("write") && add),
    searchForm(params),
    await (params.q ? results(scope, params) : listing(scope, params)).catch((error) =>
      h("p.problem", { role: "alert" }, error.message)),
    session.may("admin") && session.user !== "" && !params.q &&
      h("p.afterword", {}, h("button.quiet.danger", { onclick: action(() => eraseUser(session.user)) }, "Erase this user…")),
  ];
}

function searchForm(params) {
  const submit = action((event) => go("notes", Object.fromEntries(new FormData(event.target))));
  const input = (name, more) => h("input", { id: name, name, value: params[name], ...more });
  return h("form.search", { role: "search", onsubmit: submit },
    h("div.search-box", {},
      icon("search"),
      input("q", { type: "search", "aria-label": "Search notes", placeholder: "Ask a question, or type a few words" }),
      h("button", {}, "Search"),
    ),
    h("details", { open: Boolean(params.agent || params.run || params.as_of || !session.user) },
      h("summary", {}, "Narrow down"),
      h("div.narrow", {},
        field("Agent", input("agent")),
        field("Run", input("run")),
        field("Search as of", input("as_of", { type: "date" })),
      ),
    ),
  );
}

async function results(scope, params) {
  const asked = given({ ...scope, query: params.q, as_of: params.as_of, top_k: PAGE_MAX_NOTES });
  const { results: notes, has_more: hasMore } = await send("POST", "search", asked);
  if (!notes.length) return empty("Nothing bears on that", "Try the words that the note itself would use.");
  return [
    h("h2.section", {}, `${counted(notes.length, "result")}, best first`),
    noteList(notes),
    hasMore && h("p.hint", {}, "More notes match. Add a word, or narrow the search down."),
  ];
}

async function listing(scope, params) {
  const offset = Number(params.offset ?? 0);
  const notes = (await get("memories", { ...scope, offset, top_k: PAGE_MAX_NOTES + 1, show_expired: true })).results;
  if (!notes.length && !offset) return empty("No notes here yet", "What your agents remember will show up here.");
  const page = (label, from) =>
    h("a.button", { href: link("notes", { ...params, offset: from }), onclick: () => scrollTo(0, 0) }, label);
  return [
    h("h2.section", {}, "Last written first"),
    noteList(notes.slice(0, PAGE_MAX_NOTES)),
    h("p.pages", {},
      offset > 0 && page("Newer", Math.max(offset - PAGE_MAX_NOTES, 0)),
      notes.length > PAGE_MAX_NOTES && page("Older", offset + PAGE_MAX_NOTES),
    ),
  ];
}

export function noteList(notes) {
  return h("ul.notes.card", {}, notes.map(noteRow));
}

function noteRow(note) {
  const button = (label, open) => h("button.quiet", { id: `${label}-${note.id}`, onclick: action(() => open(note)) }, label);
  const { node, op, verified } = note.provenance;
  return h(note.superseded ? "li.note.superseded" : "li.note", {},
    h("div.note-head", {},
      h("p.text", { dir: "auto" }, cut(note.memory, CARD_MAX_CHARS)),
      typeof note.score === "number" && score(note.score),
    ),
    h("div.labels", {}, labels(note)),
    h("footer", {},
      h("div.source", {},
        h("span.origin", { title: verified ? "The text matches its hash" : "Not verified" },
          icon(verified ? "verified" : "warning"), node),
        h("time", { datetime: note.created_at }, day(note.created_at)),
        h("code", { title: "The change that carried this text" }, `change ${op.slice(0, 8)}`),
      ),
      h("div.actions", {},
        button("Details", showNote),
        session.may("write") && [button("Edit", editNote), button("Delete", deleteNote)],
      ),
    ),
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
  const pairs = given({
    user: session.user ? null : note.user_id,
    agent: note.agent_id,
    project: note.project,
    by: note.actor_id ?? (note.role === "user" ? null : note.role),
    expires: note.expiration_date,
    ...metadata,
  });
  return [
    note.superseded && badge("superseded", "warn"),
    note.sandboxed && badge("sandboxed", "warn"),
    (note.facts ?? []).map((fact) =>
      h(isOutdated(fact) ? "a.badge.fact.retired" : "a.badge.fact", { href: link("timeline", { entity: fact.subject }) },
        `${fact.subject} · ${words(fact.relation)} · ${valueOf(fact)}`)),
    [tags ?? []].flat().map((tag) => badge(cut(`#${plain(tag)}`, LABEL_MAX_CHARS))),
    Object.entries(pairs).map(([name, value]) => badge(cut(`${name}: ${plain(value)}`, LABEL_MAX_CHARS))),
  ];
}
