// One note in full: its text, where it came from, and its history.

import { get, notePath, send } from "./api.js";
import { openDialog } from "./dialogs.js";
import { fields, h, problem, quote, update, warning } from "./dom.js";
import { day, moment, writer } from "./format.js";
import { marked } from "./marks.js";
import { pulse } from "./pulse.js";

const EVENTS = { ADD: "Added", UPDATE: "Edited", DELETE: "Deleted", RESTORE: "Restored" };

/** Opens the note as it is now, which may not be how the list shows it, and follows changes while it is open. */
export async function showNote(listed) {
  let state = pulse.state;
  const body = h("div.stack", {}, await details(listed));
  const follow = async () => {
    if (!body.isConnected) return removeEventListener("pulse", follow);
    if (state === pulse.state) return undefined;
    state = pulse.state;
    return update(body, await details(listed).catch((error) => problem(error.message)));
  };
  addEventListener("pulse", follow);
  openDialog("Note", body);
}

async function details(listed) {
  const [live, events] = await Promise.all([send("GET", notePath(listed)), send("GET", notePath(listed, "/history"))]);
  if (!events.length) return warning("This note is no longer here. It has been erased, or is being held.");
  const note = live ?? { ...listed, memory: events.findLast((event) => event.new_memory).new_memory };
  const audit = live && (await get(`audit/${note.id}`, { agent_id: note.agent_id }));
  return [
    !live && warning("This note is deleted."),
    quote(marked(note.memory, (note.memory === listed.memory && listed.matches) || [])),
    fields({
      User: note.user_id,
      Agent: note.agent_id,
      Run: note.run_id,
      Project: note.project,
      Circle: note.circle,
      "Said by": note.actor_id ?? note.role,
      Dated: moment(note.created_at),
      "Last day": note.expiration_date && day(note.expiration_date),
      Metadata: note.metadata && h("code", {}, JSON.stringify(note.metadata)),
      "API key": note.provenance.api_key,
      ...(audit && provenance(audit)),
      Id: h("code", {}, note.id),
    }),
    h("h3.section", {}, "History"),
    h("ol.history", {}, events.map(historyEntry)),
  ];
}

function historyEntry(event) {
  const who = `${event.api_key ? "by" : "on"} ${writer(event.node, event.api_key)}`;
  return h("li", {},
    h("p.hint", {}, `${EVENTS[event.event] ?? event.event} ${who}, ${moment(event.updated_at)}`),
    event.new_memory && h("p.text", { dir: "auto" }, event.new_memory),
  );
}

export function provenance({ op, signed }) {
  return {
    "Written on": `${op.node}, ${moment(op.at)}`,
    Change: h("code", {}, op.hash),
    Signature: signed ? "Checked" : "Not checked",
  };
}
