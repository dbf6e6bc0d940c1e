// The sticks, folders and peers that this node syncs with, as they are right now.

import { action } from "./actions.js";
import { get, send, session } from "./api.js";
import { ask } from "./dialogs.js";
import { empty, h, heading, update, warning } from "./dom.js";
import { nextStop } from "./fleet.js";
import { counted, moment } from "./format.js";
import { icon } from "./icons.js";
import { pulse, takePulse } from "./pulse.js";
import { inPlainWords } from "./wording.js";

const ICONS = { stick: "sync", folder: "folder", peer: "fleet" };
const HELP = "Ask whoever looks after this node.";

addEventListener("pulse", () => {
  const links = document.getElementById("links");
  if (!links) return;
  update(links, linkCards());
  update(document.getElementById("links-in-brief"), inBrief());
});

export async function syncView() {
  const [status] = await Promise.all([!session.me.user_id && get("status"), takePulse()]);
  const syncNow = action(async () => {
    await send("POST", "sync");
    await takePulse();
  });
  return [
    heading("Sync", "A stick syncs by itself when you plug it in.",
      pulse.syncs && session.may("write") && h("button.solid", { id: "sync-now", onclick: syncNow }, "Sync now")),
    h("div.stack", { id: "links" }, linkCards()),
    h("p.for-screen-readers", { id: "links-in-brief", role: "status" }, inBrief()),
    status && nextStop(status),
  ];
}

/** Returns a word for the sidebar on the link that most needs attention, or null if none does. */
export function syncSummary() {
  const present = pulse.links.filter((link) => link.is_present);
  const sticks = present.filter((link) => link.kind === "stick").map((link) => link.phase);
  if (sticks.includes("syncing") || sticks.includes("waiting")) return { word: "busy", tone: "warn" };
  const hasFailed = pulse.links.some((link) => link.phase === "failed" && (link.is_present || link.cause === "pulled"));
  if (hasFailed) return { word: "failed", tone: "bad" };
  return sticks.includes("synced") ? { word: "safe", tone: "good" } : null;
}

/** Returns what is worth reading out as it changes, which each step of progress is not. */
function inBrief() {
  return pulse.links.map((link) => `${link.name}: ${account(link).title}.`).join(" ");
}

function linkCards() {
  if (!pulse.isReachable) return warning("The node can't be reached. It is not known if a stick is safe to pull.");
  if (!pulse.syncs) return empty("This console doesn't sync", `It was started with nothing to sync with. ${HELP}`);
  const [present, gone] = [true, false].map((isPresent) => pulse.links.filter((link) => link.is_present === isPresent));
  return [
    !present.length && empty("No stick is plugged in", "Plug in one of the fleet's sticks, and watch it here."),
    present.map(linkCard),
    gone.length > 0 && [h("h2.section", {}, "Earlier"), gone.toReversed().map(linkCard)],
  ];
}

function linkCard(link) {
  const { tone, title, advice } = account(link);
  return h(`section.card.link-card.${tone}`, {},
    h("span.emblem", {}, icon(ICONS[link.kind])),
    h("div", {},
      h("p.hint", {}, `${link.kind[0].toUpperCase()}${link.kind.slice(1)} `, h("strong", {}, link.name)),
      h("h2", {}, title),
      link.phase === "syncing" && progress(link.step),
      advice && h("p", {}, advice),
      link.phase === "foreign" && session.may("admin") && !session.me.user_id &&
        h("p", {}, h("button", { id: `adopt-${link.id}`, onclick: () => adopt(link) }, "Use it for this fleet…")),
      ["synced", "failed"].includes(link.phase) && h("p.hint", {}, tally(link)),
    ),
  );
}

function adopt({ id, name }) {
  ask({
    title: `Use ${name} for this fleet?`,
    content: h("p", {}, "The notes are copied to it, encrypted, and every node will sync with it. Its own files stay."),
    verb: "Use it",
    submit: () => send("POST", `sync/${id}/adopt`),
    then: takePulse,
  });
}

function progress(step) {
  const measure = step?.total ? { value: step.done, max: step.total } : {};
  const label = step?.total ? `${step.task}, ${Math.floor((100 * step.done) / step.total)}%` : "Reading";
  return h("label.progress", {}, h("progress", measure), h("span.hint", {}, label));
}

function tally({ since, received, sent, skipped }) {
  const passedOver = skipped ? ` ${counted(skipped, "file")} could not be used.` : "";
  return `${moment(since)}. Received ${counted(received, "change")}, sent ${sent.toLocaleString()}.${passedOver}`;
}

/** Returns how a link stands, and what to do about it. */
function account(link) {
  const isStick = link.kind === "stick";
  if (link.phase === "failed") return { tone: "bad", ...failure(link) };
  if (!link.is_present) return { tone: "plain", title: "Synced, and taken out" };
  if (link.phase === "synced") return { tone: "good", title: isStick ? "Safe to pull" : "Synced" };
  if (link.phase === "foreign") {
    return { tone: "plain", title: "Not one of this fleet's sticks", advice: "It was left alone. You can pull it." };
  }
  return { tone: "warn", title: isStick ? "Syncing: don't pull it" : "Syncing" };
}

function failure({ kind, cause, detail }) {
  const unsent = "Its notes were taken in, but this node's are not all on it.";
  const failures = {
    full: { title: `The ${kind} is full`, advice: `${unsent} Make room on it, or use a larger one.` },
    read_only: { title: `The ${kind} is read-only`, advice: `${unsent} Check its lock switch, or use another.` },
    pulled: { title: "Pulled before the sync had finished", advice: "No note is lost. Plug it in again to finish." },
    unreadable: { title: `The ${kind} can't be read`, advice: "No note is lost. Plug it in again, or use another." },
    store_full: { title: "This node's disk is full", advice: `Nothing more can be taken in. ${HELP}` },
    retired_key: { title: "This node needs the fleet's new key", advice: `It can't sync until it has that. ${HELP}` },
  };
  return failures[cause] ?? { title: "The sync failed", advice: detail ? inPlainWords(detail) : HELP };
}
