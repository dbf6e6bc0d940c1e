// What the guards hold back, of every user that the key reaches.

import { action, done } from "./actions.js";
import { get, given, send, session } from "./api.js";
import { ask } from "./dialogs.js";
import { badge, empty, fill, h, heading } from "./dom.js";
import { plain } from "./format.js";
import { excerpt, exposed, marked } from "./marks.js";
import { source } from "./note-list.js";
import { erase, sayErased } from "./note-removal.js";
import { withoutIds } from "./wording.js";

const SHOWN_MAX_COUNT = 50;
const CHOICES = {
  Release: {
    consequence: "It may then reach a prompt on any node.",
    submit: (note) => send("POST", `quarantine/${note.id}/release`, { if_version: note.version }),
    then: () => done("Released. Other nodes follow as they sync."),
  },
  Promote: {
    consequence: "It is screened again, and then its user's reads see it.",
    submit: (note) => send("POST", `sandbox/${note.id}/promote`, { if_version: note.version }),
    then: () => done("Promoted. Other nodes follow as they sync."),
  },
  Erase: { consequence: "Its text and history go for good. This can't be undone.", submit: erase, then: sayErased },
};

export async function heldView() {
  const [quarantined, sandboxed] = await heldNotes({ limit: SHOWN_MAX_COUNT + 1 });
  const whose = session.me.user_id ? "Notes" : "Every user's notes";
  return [
    heading("Held", `${whose} that are kept from prompts until you let them through.`),
    section("In quarantine", quarantined, "Release"),
    section("In an agent's sandbox", sandboxed, "Promote"),
    !quarantined.length && !sandboxed.length && empty("Nothing is held", "Quarantined and sandboxed notes wait here."),
  ];
}

function heldNotes(asked) {
  return Promise.all([get("quarantine", { ...asked, highlight: true }), get("sandbox", asked)]);
}

function section(title, notes, verb) {
  return notes.length > 0 && [
    h("h2.section", {}, title),
    h("ul.notes.card", { "aria-label": title }, notes.slice(0, SHOWN_MAX_COUNT).map((note) => row(note, verb))),
    notes.length > SHOWN_MAX_COUNT && h("p.hint", {}, "Older ones will show as you deal with these."),
  ];
}

function row(note, verb) {
  const labels = given({
    user: note.user_id,
    agent: note.agent_id,
    run: note.run_id,
    project: note.project,
    circle: note.circle,
    "said by": note.actor_id ?? (note.role === "user" ? null : note.role),
  });
  return h("li.note.held", {},
    contents(note),
    h("div.labels", {},
      Object.entries(labels).map(([name, value]) => badge(exposed(`${name}: ${value}`))),
      !note.reason && note.confidence < 1 && badge(`confidence ${note.confidence}`, "warn"),
    ),
    h("footer", {},
      source(note),
      h("div.actions", {},
        h("button.quiet", { onclick: action(() => confirm(note, verb)) }, verb),
        h("button.quiet.danger", { onclick: action(() => confirm(note, "Erase")) }, "Erase"),
      ),
    ),
  );
}

/** Returns why it is held, and all of its text and metadata, uncut: the poison may be at the very end. */
function contents(note) {
  const inField = note.field && note.field !== "memory" ? ` for ${note.field}` : "";
  const metadata = Object.entries(note.metadata ?? {}).map(([name, value]) => {
    const words = exposed(`${name}: ${plain(value)}`);
    return h("p.hint", {}, note.field === `metadata.${name}` ? h("mark.offending", {}, words) : words);
  });
  const spans = note.offending ?? [];
  const text = h("p.text", { dir: "auto" }, marked(note.memory, spans, "mark.offending", exposed));
  const passages = spans.map(([start, end]) => Array.from(note.memory).slice(start, end).join(""));
  return [
    note.reason && h("p.reason", {}, `Held${inField}: ${withoutIds(note.reason)}`),
    // In a long note they may be scrolled out of sight.
    excerpt(note.memory).isCut && passages.map((passage) =>
      h("p.text", { dir: "auto" }, "… ", h("mark.offending", {}, exposed(passage)), " …")),
    h("div.contents", { tabindex: 0 }, text, metadata),
  ];
}

/** Asks before acting. If the note has changed, nothing is done until the person has read its new text. */
function confirm(listed, verb) {
  const { consequence, submit, then } = CHOICES[verb];
  let note = listed;
  const shown = h("div.stack", {}, contents(note));
  const actOnShown = async () => {
    try {
      return await submit(note);
    } catch (error) {
      if (error.status !== 409) throw error;
      const changed = (await heldNotes({ user_id: note.user_id })).flat().find(({ id }) => id === note.id);
      if (!changed) throw new Error("Nothing was done: this note has changed, and is no longer held.");
      note = changed;
      const hasRead = h("input", { type: "checkbox", required: true });
      fill(shown, contents(note), h("label.check", {}, hasRead, "I have read the new text."));
      throw new Error("Nothing was done: this note has changed since it was shown. Above is how it reads now.");
    }
  };
  ask({
    title: `${verb} this note?`,
    content: [shown, h("p.hint", {}, consequence)],
    verb,
    dangerous: verb === "Erase",
    submit: actOnShown,
    then,
  });
}
