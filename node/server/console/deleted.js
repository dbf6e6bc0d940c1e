// The deleted notes, which can be restored until they are erased.

import { get, session } from "./api.js";
import { empty, h, heading } from "./dom.js";
import { counted } from "./format.js";
import { showNote } from "./note-details.js";
import { noteList } from "./note-list.js";
import { eraseDeletedNote, eraseUserButton, restoreNote } from "./note-removal.js";
import { countOf, noteTabs } from "./notes.js";
import { offsetOf, PAGE_MAX_NOTES, pageLinks } from "./pages.js";

export async function deletedView(params) {
  const asked = { user_id: session.user, offset: offsetOf(params), limit: PAGE_MAX_NOTES };
  const { results: notes, has_more: hasMore } = await get("deleted", asked);
  return [
    heading("Notes", `${counted(countOf("deleted"), "deleted note")} of ${session.user || "any user"}`),
    noteTabs("Deleted"),
    notes.length
      ? [h("h2.section", {}, "Last deleted first"), noteList(notes, "Deleted", buttons)]
      : empty("No deleted notes", "A note that is deleted waits here, and can be restored."),
    pageLinks("deleted", params, hasMore),
    session.may("admin") && h("p.afterword", {}, eraseUserButton()),
  ];
}

function buttons() {
  return {
    Details: showNote,
    ...(session.may("write") && { Restore: restoreNote }),
    ...(session.may("admin") && { Erase: eraseDeletedNote }),
  };
}
