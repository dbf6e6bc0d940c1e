// Adding a note and editing one, without losing what was typed or what someone else wrote.

import { done, toast } from "./actions.js";
import { get, given, notePath, send, session } from "./api.js";
import { ask } from "./dialogs.js";
import { field, fill, h, quote, select, warning } from "./dom.js";
import { draftOf, dropDraft, interruptedDraft, saveDraft } from "./drafts.js";
import { moment, writer } from "./format.js";
import { differences } from "./marks.js";
import { link } from "./route.js";
import { withoutIds } from "./wording.js";

const NEW_NOTE = "new";

/** Opens again the dialog that a revoked key or a reload closed. */
export async function resumeDraft() {
  const name = interruptedDraft();
  if (!draftOf(name) || !session.may("write")) return;
  await (name === NEW_NOTE ? addNote() : editNote({ id: name, agent_id: draftOf(name).agent }));
}

function textBox(text) {
  return h("textarea", { rows: 6, required: true, autofocus: true, dir: "auto" }, text);
}

/** Opens a form whose draft is saved as it is typed. Cancel drops the draft, and Escape keeps it. */
function askWithDraft(name, currentDraft, { content, then, ...options }) {
  const keep = (isOpen) => (currentDraft() ? saveDraft(name, { ...currentDraft(), isOpen }) : dropDraft(name));
  const dialog = ask({
    ...options,
    content: [draftOf(name) && h("p.hint", {}, "This is your unsaved draft. Cancel discards it."), content],
    onCancel: () => dropDraft(name),
    then(result) {
      dropDraft(name);
      then(result);
    },
  });
  keep(true);
  dialog.addEventListener("input", () => keep(true));
  dialog.addEventListener("close", () => {
    if (!draftOf(name)) return;
    keep(false);
    toast("Your draft is kept in this tab.");
  });
}

export async function addNote() {
  const draft = draftOf(NEW_NOTE);
  const text = textBox(draft?.text);
  const owner = session.me.user_id ?? draft?.user ?? (session.user || "default");
  const user = h("input", { value: owner, required: true, readonly: Boolean(session.me.user_id) });
  const agent = h("input", { value: draft?.agent, placeholder: "None" });
  const circle = await circlePicker(draft?.circle);
  const typed = () => ({ text: text.value, user: user.value.trim(), agent: agent.value.trim(), circle: circle?.value });
  askWithDraft(NEW_NOTE, () => text.value && typed(), {
    title: "Add a note",
    content: [
      field("Text", text),
      h("div.narrow", {},
        field("For the user", user),
        field("As the agent", agent),
        circle && field("In the circle", circle),
      ),
    ],
    verb: "Add",
    submit: () => add(typed()),
    then: (added) => showAdded(added, typed().user),
  });
}

/** Returns a list of the circles that this node may write to, or null if there is no choice to make. */
async function circlePicker(chosen = "main") {
  const circles = (await get("circles")).filter(({ role }) => role !== "reader");
  return circles.length > 1 ? select({}, circles.map(({ name }) => [name, name]), chosen) : null;
}

async function add({ text, user, agent, circle }) {
  if (!text.trim()) throw new Error("The text is blank.");
  if (!user && !agent) throw new Error("Say which user it is for.");
  const { results } = await send("POST", "memories", given({ messages: text, user_id: user, agent_id: agent, circle }));
  return results[0];
}

/** Goes to the list that has the new note, with no filter that would hide it. */
function showAdded(added, user) {
  if (session.user) session.user = user;
  history.pushState(null, "", link("notes"));
  done(added.event === "NOOP" ? "Not added again: it repeats a note that is already here." : outcome(added, "Added"));
}

/** A note that is held doesn't show in the list, which needs explaining. */
function outcome({ event, reason, sandboxed }, verb) {
  if (event === "QUARANTINE") return `${verb}, but held until an admin releases it: ${withoutIds(reason)}.`;
  return sandboxed ? `${verb}, but held in the agent's sandbox until an admin promotes it.` : `${verb}.`;
}

export async function editNote(listed) {
  const draft = draftOf(listed.id);
  let note = await send("GET", notePath(listed));
  if (!note && !draft) return done("That note is no longer here.");
  const place = note ? { user: note.user_id, agent: note.agent_id, circle: note.circle } : draft;
  const text = textBox(draft?.text ?? note.memory);
  const theirs = h("div.stack");
  const verb = new Text("Save");
  // A draft keeps the version that it began from, so that it is checked again if it is opened later.
  const base = draft?.version ?? note.version;
  const untouched = draft ? null : text.value;

  const showTheirs = () => {
    verb.data = note ? "Replace it with mine" : "Add as a new note";
    fill(theirs, note ? otherText(note, text.value) : warning("This note has been deleted or held since you began."));
  };
  const save = async () => {
    if (!note) return add({ ...place, text: text.value });
    try {
      return await send("PUT", notePath(note), { text: text.value, if_version: note.version });
    } catch (error) {
      if (!error.isOutdated) throw error;
      note = await send("GET", notePath(note));
      showTheirs();
      throw new Error("Not saved yet. Your text is still here.");
    }
  };
  if (note?.version !== base) showTheirs();
  return askWithDraft(listed.id, () => text.value !== untouched && { ...place, text: text.value, version: base }, {
    title: "Edit this note",
    content: [theirs, field("Your text", text), h("p.hint", {}, "Every earlier text stays in the note's history.")],
    verb,
    submit: save,
    then: (saved) => done(outcome(saved, "Saved")),
  });
}

function otherText(note, ownText) {
  const { node, api_key: apiKey } = note.provenance;
  return [
    warning("Someone changed this note while you were editing it. Work their change into your text, or cancel."),
    h("p.hint", {}, `As it is now, from ${writer(node, apiKey)}, ${moment(note.updated_at)}`),
    quote(differences(note.memory, [ownText])),
  ];
}
