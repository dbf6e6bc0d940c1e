// Text that was typed and not yet saved. It stays in this tab, through Escape, a reload and a revoked key.

import { session } from "./api.js";

const STORAGE_NAME = "mnemule-drafts";

/** Returns the drafts by name: the id of the note that each edits, or "new". */
function drafts() {
  return JSON.parse(sessionStorage.getItem(STORAGE_NAME) ?? "{}");
}

function store(entries) {
  sessionStorage.setItem(STORAGE_NAME, JSON.stringify(Object.fromEntries(entries)));
}

/** Returns a draft, unless the key that is signed in now is tied to some other user. */
export function draftOf(name) {
  const draft = drafts()[name];
  return [null, draft?.user].includes(session.me.user_id) ? draft : undefined;
}

export function saveDraft(name, draft) {
  store([...Object.entries(drafts()), [name, draft]]);
}

export function dropDraft(name) {
  store(Object.entries(drafts()).filter(([other]) => other !== name));
}

/** Drops a user's drafts, so that erased text doesn't live on in this tab. */
export function dropDraftsOf(user) {
  store(Object.entries(drafts()).filter(([, draft]) => draft.user !== user));
}

/** Returns the name of the draft whose dialog was open when the key was revoked or the page reloaded, if any. */
export function interruptedDraft() {
  return Object.entries(drafts()).find(([, draft]) => draft.isOpen)?.[0];
}
