// Deleting, restoring and erasing.

import { action, done } from "./actions.js";
import { notePath, send, session } from "./api.js";
import { ask } from "./dialogs.js";
import { field, fill, h, quote } from "./dom.js";
import { dropDraft, dropDraftsOf } from "./drafts.js";
import { counted } from "./format.js";
import { excerpt } from "./marks.js";

export function deleteNote(listed) {
  let note = listed;
  const text = quote(excerpt(note.memory).parts);
  const forGood = h("input", { type: "checkbox" });
  const remove = async () => {
    try {
      return await (forGood.checked ? erase(note) : send("DELETE", notePath(note, "", { if_version: note.version })));
    } catch (error) {
      const changed = error.status === 409 && (await send("GET", notePath(note)));
      if (!changed) throw error;
      note = changed;
      fill(text, note.memory);
      throw new Error("Not deleted: someone has changed this note. Above is how it reads now.");
    }
  };
  ask({
    title: "Delete this note?",
    content: [
      text,
      h("p.hint", {}, "It will no longer be found, on any node. You can restore it from the deleted notes."),
      session.may("admin") && h("label.check", {}, forGood, "Erase its text and history too. This can't be undone."),
    ],
    verb: "Delete",
    dangerous: true,
    submit: remove,
    then: (result) => (forGood.checked ? sayErased(result) : done("Deleted.", () => restoreNote(note))),
  });
}

export async function restoreNote(note) {
  await send("POST", notePath(note, "/restore"), {});
  done("Restored.");
}

/** Erases the note, unless it has changed since it was shown. */
export async function erase(note) {
  const result = await send("POST", "erase", { memory_id: note.id, if_version: note.version });
  dropDraft(note.id);
  return result;
}

/** In a managed fleet, a node that is no admin can only ask for an erasure. */
export function sayErased({ erased, state }) {
  const notes = counted(erased, "note");
  if (state === "requested") done(`Hid ${notes}, and asked the fleet's admins to approve the erasure.`);
  else done(`Erased ${notes}. Other nodes follow as they sync.`);
}

export function eraseDeletedNote(note) {
  ask({
    title: "Erase this note?",
    content: [
      quote(excerpt(note.memory).parts),
      h("p.hint", {}, "Its text and history go for good. This can't be undone."),
    ],
    verb: "Erase",
    dangerous: true,
    submit: () => erase(note),
    then: sayErased,
  });
}

export function eraseUserButton() {
  const onclick = action(() => eraseUser(session.user));
  return session.user !== "" && h("button.quiet.danger", { id: "erase-user", onclick }, "Erase this user…");
}

async function eraseUser(user) {
  const { erased: count } = await send("POST", "erase", { user_id: user, dry_run: true });
  const typed = h("input", { required: true, autofocus: true, autocomplete: "off", autocapitalize: "none" });
  ask({
    title: `Erase all of ${user}?`,
    content: [
      h("p", {}, "Every note and fact of this user goes for good, deleted ones too: ",
        `${counted(count, "note")} here now, and the rest from each node and stick as it syncs.`),
      field("Type the user's name to confirm", typed),
    ],
    verb: "Erase for good",
    dangerous: true,
    submit() {
      if (typed.value.trim() !== user) throw new Error("That is not this user's name.");
      return send("POST", "erase", { user_id: user });
    },
    then(result) {
      dropDraftsOf(user);
      sayErased(result);
    },
  });
}
