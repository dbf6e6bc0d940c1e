// Asking the server, every few seconds, what its links are doing and whether the store has changed.

import { get, session } from "./api.js";

const IDLE_EVERY_MS = 2000;
const SYNCING_EVERY_MS = 500;

/** The last answer. While the node can't be reached it has no links, so no stick is still called safe. */
export const pulse = { isReachable: true, syncs: false, links: [], state: null };

let timer;
let latestRequest = 0;

/** Asks now and from then on, and tells the page with a "pulse" event. */
export async function takePulse() {
  const turn = ++latestRequest;
  clearTimeout(timer);
  const answer = await get("sync").then(
    (reply) => ({ ...reply, isReachable: true }),
    () => ({ links: [], isReachable: false }),
  );
  if (turn !== latestRequest || !session.me) return;
  Object.assign(pulse, answer);
  dispatchEvent(new Event("pulse"));
  const isSyncing = pulse.links.some((link) => ["waiting", "syncing"].includes(link.phase));
  if (!document.hidden) timer = setTimeout(takePulse, isSyncing ? SYNCING_EVERY_MS : IDLE_EVERY_MS);
}

document.addEventListener("visibilitychange", () => session.me && !document.hidden && takePulse());
