// The views. Each `draw` takes the address's arguments, and returns the content.

import { session } from "./api.js";
import { conflictsView } from "./conflicts.js";
import { deletedView } from "./deleted.js";
import { entityView } from "./entity.js";
import { fleetView } from "./fleet.js";
import { heldView } from "./held.js";
import { membersView } from "./members.js";
import { notesView } from "./notes.js";
import { reportView } from "./report.js";
import { syncView } from "./sync.js";

const isAdmin = () => session.may("admin");
const isUntied = () => !session.me.user_id;

// A view that is `under` another has no entry in the sidebar. One that `holdsStill` is never redrawn unasked, since a
// press of a button there vouches for what was on the screen. `waiting` gives the count beside its name.
export const VIEWS = new Map([
  ["notes", { title: "Notes", draw: notesView }],
  ["deleted", { title: "Deleted notes", draw: deletedView, under: "notes" }],
  ["timeline", { title: "Timeline", draw: entityView }],
  ["report", { title: "Report", draw: reportView }],
  ["conflicts", { title: "Conflicts", draw: conflictsView, holdsStill: true, waiting: (counts) => counts.conflicts }],
  ["held", { title: "Held", draw: heldView, holdsStill: true, waiting: (counts) => counts.held, offered: isAdmin }],
  ["sync", { title: "Sync", draw: syncView }],
  ["fleet", { title: "Fleet", draw: fleetView, waiting: (counts) => counts.awaiting_admin, offered: isUntied }],
  ["members", { title: "Members", draw: membersView, under: "fleet", offered: isUntied }],
]);

export function isOffered(name) {
  return VIEWS.has(name) && (VIEWS.get(name).offered?.() ?? true);
}
