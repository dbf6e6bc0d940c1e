// Looking at one note, and changing it.

import { get, given, send, session } from "./api.js";
import { ask, field, fields, h, openDialog, toast } from "./dom.js";
import { counted, cut, moment } from "./format.js";
import { link, refresh } from "./route.js";

const QUOTE_MAX_CHARS = 300;
const EVENTS = { ADD: "Added", UPDATE: "Edited", DELETE: "Deleted" };

export function done(message) {
  toast(message);
  refresh();
}

/** A note that was quarantined leaves the list, which needs explaining. */
function outcome({ event, reason }, otherwise) {
  return event === "QUARANTINE" ? `Quarantined: ${reason}.` : otherwise;
}

function editor(text) {
  return h("textarea", { rows: 6, required: true, autofocus: true, dir: "auto" }, text);
}

/** A sandboxed note is reached only through its agent. */
function pathOf({ id, agent_id }) {
  return `memories/${id}?${new URLSearchParams(given({ agent_id }))}`;
}

function quote(note) {
  return h("blockquote.text", { dir: "auto" }, cut(note.memory, QUOTE_MAX_CHARS));
}

export function addNote(scope) {
  const text = editor("");
  const user = h("input", { value: scope.user_id ?? "default", required: true, readonly: Boolean(session.me.user_id) });
  let results;
  ask({
    title: "Add a note",
    content: [field("Text", text), field("For the user", user)],
    verb: "Add",
    async submit() {
      ({ results } = await send("POST", "memories", { ...scope, user_id: user.value, messages: text.value }));
      if (!results.length) throw new Error("The text is blank.");
    },
    then() {
      session.user = user.value.trim();
      history.pushState(null, "", link("notes"));
      done(outcome(results[0], "Added."));
    },
  });
}

export function editNote(note) {
  const text = editor(note.memory);
  let saved;
  ask({
    title: "Edit this note",
    content: [field("Text", text), h("p.hint", {}, "The old text stays in the note's history.")],
    verb: "Save",
    async submit() {
      saved = await send("PUT", pathOf(note), { text: text.value });
    },
    then: () => done(outcome(saved, "Saved.")),
  });
}

export function deleteNote(note) {
  const forGood = h("input", { type: "checkbox" });
  ask({
    title: "Delete this note?",
    content: [
      quote(note),
      h("p.hint", {}, "It will no longer be found, on any node. Its history keeps the text."),
      session.may("admin") && h("label.check", {}, forGood, "Erase its text and history too. This can't be undone."),
    ],
    verb: "Delete",
    dangerous: true,
    submit: () => forGood.checked ? send("POST", "erase", { memory_id: note.id }) : send("DELETE", pathOf(note)),
    then: () => done(forGood.checked ? "Erased. Other nodes follow as they sync." : "Deleted."),
  });
}

export async function eraseUser(user) {
  const { erased: count } = await send("POST", "erase", { user_id: user, dry_run: true });
  const typed = h("input", { required: true, autofocus: true, autocomplete: "off", autocapitalize: "none" });
  let erased;
  ask({
    title: `Erase all of ${user}?`,
    content: [
      h("p", {}, `Every note and fact of this user goes for good: ${counted(count, "note")} here now, `,
        "and the rest from each node and stick as it syncs."),
      field("Type the user's name to confirm", typed),
    ],
    verb: "Erase for good",
    dangerous: true,
    async submit() {
      if (typed.value.trim() !== user) throw new Error("That is not this user's name.");
      ({ erased } = await send("POST", "erase", { user_id: user }));
    },
    then: () => done(`Erased ${counted(erased, "note")}. Other nodes follow as they sync.`),
  });
}

export async function showNote(note) {
  const seenBy = { agent_id: note.agent_id };
  const [events, audit] = await Promise.all([get(`memories/${note.id}/history`, seenBy), get(`audit/${note.id}`, seenBy)]);
  openDialog("Note",
    h("blockquote.text", { dir: "auto" }, note.memory),
    fields({
      Id: h("code", {}, note.id),
      User: note.user_id,
      Agent: note.agent_id,
      Run: note.run_id,
      Project: note.project,
      "Said by": note.actor_id ?? note.role,
      Metadata: note.metadata && h("code", {}, JSON.stringify(note.metadata)),
      ...provenance(audit),
    }),
    h("h3.section", {}, "History"),
    h("ol.history", {}, events.map((event) => h("li", {},
      h("p.hint", {}, `${EVENTS[event.event] ?? event.event} on ${event.node}, ${moment(event.updated_at)}`),
      event.new_memory && h("p.text", { dir: "auto" }, event.new_memory),
    ))),
  );
}

export function provenance({ op, signed }) {
  return {
    "Written on": `${op.node}, ${moment(op.at)}`,
    Change: h("code", {}, op.hash),
    Signature: signed ? "Checked" : "Not checked",
  };
}
