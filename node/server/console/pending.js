// What an admin of a managed fleet has to answer for: erasures, and the changes of devices that lost their rights.

import { action, done, download } from "./actions.js";
import { get, send } from "./api.js";
import { ask, openDialog } from "./dialogs.js";
import { badge, fields, h } from "./dom.js";
import { counted, moment } from "./format.js";
import { icon } from "./icons.js";
import { exposed } from "./marks.js";

const ERASURES_MAX_COUNT = 10;

function list(title, rows) {
  return rows.length > 0 && [h("h2.section", {}, title), h("ul.notes.card", { "aria-label": title }, rows)];
}

export async function erasureRequests() {
  // One request may reach into several circles.
  const requests = Map.groupBy(await get("erasures"), ({ id }) => id);
  return list("Erasure requests", [...requests.values()].map(requestRow));
}

function requestRow(parts) {
  const [{ id, device }] = parts;
  const reach = parts.map(({ notes, circle }) => `${counted(notes, "note")} in ${circle}`).join(" and ");
  const wish = `${device} asks to erase ${reach}.`;
  const answer = (verb, consequence, outcome) => () => ask({
    title: `${verb} this erasure?`,
    content: [h("p", {}, wish), h("p.hint", {}, consequence)],
    verb,
    dangerous: verb === "Approve",
    submit: () => send("POST", `erasures/${id}/${verb.toLowerCase()}`),
    then: () => done(`${outcome}. Other devices follow as they sync.`),
  });
  const approve = answer("Approve", "The text goes for good, from every device. This can't be undone.", "Erased");
  const decline = answer("Decline", "The notes are hidden now, and come back on every device.", "Declined");
  return h("li.note.member", {},
    h("p", {}, wish),
    h("div.actions", {},
      h("button.quiet", { id: `decline-${id}`, onclick: decline }, "Decline"),
      h("button.quiet.danger", { id: `approve-${id}`, onclick: approve }, "Approve"),
    ),
  );
}

export async function heldChanges() {
  const byDevice = Map.groupBy(await get("held-changes"), ({ device }) => device);
  return list("Held changes", [...byDevice].map(([device, changes]) => h("li.note.member", {},
    h("p", {}, `${counted(changes.length, "change")} that ${device} had no right to make any more.`),
    h("div.actions", {}, h("button.quiet",
      { id: `review-${device}`, onclick: () => review(device, changes) }, "Review")),
  )));
}

/** Shows every held change of a device, uncut. If more have come since, accepting is refused. */
function review(device, changes) {
  const entry = ({ circle, memory }) => h("li", {},
    badge(circle),
    h("p.text", { dir: "auto" }, memory === null ? h("em", {}, "No text: it may be a delete") : exposed(memory)),
  );
  ask({
    title: `Accept ${counted(changes.length, "change")} of ${device}?`,
    content: [
      h("p.hint", {}, "They have no effect until you accept them. If the device was stolen, they may be a thief's."),
      h("ol.history.contents", { tabindex: 0 }, changes.map(entry)),
    ],
    verb: "Accept them all",
    submit: () => send("POST", "held-changes/accept", { device, count: changes.length }),
    then: () => done("Accepted. Other devices follow as they sync."),
  });
}

export async function pastErasures() {
  const erasures = (await get("erasures/done")).slice(0, ERASURES_MAX_COUNT);
  return list("Latest erasures", erasures.map(({ id, at, device, circles }) => h("li.note.member", {},
    h("p", {}, `${moment(at)}, from ${device}, in ${circles.join(" and ")}`),
    h("div.actions", {}, h("button.quiet", { onclick: action(() => showCertificate(id)) }, "Certificate")),
  )));
}

async function showCertificate(id) {
  const certificate = await get(`erasures/${id}/certificate`);
  const file = new Blob([JSON.stringify(certificate, null, 2)], { type: "application/json" });
  const names = (devices) => devices.join(", ") || "None";
  openDialog("Erasure certificate",
    h("p.hint", {}, "A device confirms, under its signature, once the text is off its disk."),
    fields({ "Confirmed by": names(certificate.confirmed), "Not yet by": names(certificate.outstanding) }),
    h("footer", {},
      h("button", { onclick: () => download("erasure-certificate.json", file) }, icon("download"), "Save it")),
  );
}
