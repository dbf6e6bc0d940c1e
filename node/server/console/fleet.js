// This node, and how far each of the others has got.

import { get, session } from "./api.js";
import { badge, empty, fields, h, heading, tabs, warning } from "./dom.js";
import { ago, counted, day, megabytes, moment } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { inPlainWords } from "./wording.js";

// These have a place of their own in the console: Held, Members, and each node's row.
const SHOWN_ELSEWHERE = /are quarantined;|has been silent for|await an admin's answer|held until an admin accepts/;

export async function fleetView() {
  const status = await get("status");
  const urgency = (peer) => (peer.name === status.next_stop ? Infinity : peer.silent_days ?? 0);
  const peers = status.peers.toSorted((one, other) => urgency(other) - urgency(one));
  const figures = {
    Notes: status.notes.toLocaleString(),
    Nodes: peers.length + 1,
    "Silent or behind": peers.filter((peer) => peer.is_silent || peer.behind).length,
    "On disk": megabytes(status.store_bytes + status.index_bytes),
  };
  return [
    heading("Fleet", `As seen from this node, ${status.name}`),
    fleetTabs("Nodes"),
    h("dl.figures", {}, Object.entries(figures).map(([name, figure]) =>
      h("div.card", {}, h("dt", {}, name), h("dd", {}, figure)))),
    nextStop(status),
    session.overview.awaiting_admin > 0 &&
      warning("Erasure requests or held changes await you under ", h("a", { href: link("members") }, "Members"), "."),
    peers.filter((peer) => peer.is_silent).map(silenceWarning),
    status.warnings
      .filter((text) => !SHOWN_ELSEWHERE.test(text))
      .map((text) => warning(inPlainWords(withLocalTimes(text)))),
    h("h2.section", {}, "Other nodes"),
    peers.length
      ? h("ul.card.peers", {}, peers.map((peer) => peerRow(peer, status.ops)))
      : empty("No other node has been heard from", "Take the stick to another node, and bring it back."),
    h("h2.section", {}, "This node"),
    h("div.card.padded", {}, fields({
      Name: status.name,
      Id: h("code", {}, status.node_id),
      Fleet: h("code", {}, status.fleet),
      Log: `${counted(status.ops, "change")}, ${status.erased_ops.toLocaleString()} erased`,
      Digest: h("code", {}, status.digest),
    })),
  ];
}

export function fleetTabs(shown) {
  return tabs({ Nodes: link("fleet"), Members: link("members") }, shown);
}

/** Returns a card that says where the stick should go, or nothing if no node needs it. */
export function nextStop(status) {
  const peer = status.peers.find(({ name }) => name === status.next_stop);
  const reasons = peer && [
    lastSync(peer),
    peer.behind > 0 && `It lacked ${counted(peer.behind, "change")}`,
    peer.ahead > 0 && `It has ${counted(peer.ahead, "change")} that this node lacks`,
  ];
  return peer && h("section.card.link-card.next-stop", {},
    h("span.emblem", {}, icon("fleet")),
    h("div", {},
      h("h2", {}, `Take the stick to ${peer.name} next`),
      h("p.hint", {}, `${reasons.filter(Boolean).join(". ")}.`),
    ),
  );
}

function withLocalTimes(text) {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d/g, (time) => moment(`${time}Z`));
}

function silenceWarning({ name, silent_days: days }) {
  const silence = ` has been silent for ${counted(days, "day")}. What it wrote since is not here.`;
  return warning(h("strong", {}, name), silence);
}

/** Days are the node's count, so they hold even if this browser's clock is wrong. */
function lastSync({ last_heard: at, silent_days: days, clock }) {
  if (!at) return "Its clock doesn't tell when it last synced";
  if (clock !== "ok") return `Last synced on ${day(at)} or later`;
  return days ? `Last synced ${counted(days, "day")} ago, on ${day(at)}` : `Last synced ${ago(at)}`;
}

function peerRow(peer, ops) {
  const known = peer.behind !== null;
  const share = known ? 1 - peer.behind / Math.max(ops, 1) : 0;
  return h(peer.behind || peer.is_silent ? "li.peer.behind" : "li.peer", {},
    h("div", {},
      h("strong", {}, peer.name),
      h("p.hint", { title: peer.last_heard && moment(peer.last_heard) }, lastSync(peer)),
    ),
    h("div.holdings", {},
      h("span.meter", {}, h("span", { style: { width: `${share * 100}%` } })),
      h("p.hint", {}, known ? holdings(peer) : "Heard of only through other nodes"),
    ),
    h("div.labels", {},
      peer.clock !== "ok" && badge(`clock ${peer.clock}`, "bad"),
      peer.cards > 1 && badge(`${peer.cards} cards`, "bad"),
      standing(peer),
    ),
  );
}

function standing({ is_silent: isSilent, silent_days: days, behind, ahead }) {
  if (isSilent) return badge(`Silent for ${counted(days, "day")}`, "bad");
  if (behind === null) return badge("Unknown");
  if (behind) return badge(`${counted(behind, "change")} behind`, "warn");
  if (ahead) return badge(`${counted(ahead, "change")} to fetch`, "warn");
  return days ? badge("Up to date then") : badge("Up to date", "good");
}

function holdings({ behind, lacks_mine: lacks, ahead }) {
  return [
    behind ? `Lacked ${counted(behind, "change")}` : "Lacked nothing",
    lacks && `${lacks.toLocaleString()} written here`,
    ahead && `has ${ahead.toLocaleString()} that we lack`,
  ].filter(Boolean).join(" · ");
}
