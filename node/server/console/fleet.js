// This node, and how far each of the others has got.

import { get } from "./api.js";
import { badge, empty, fields, h, heading, icon } from "./dom.js";
import { ago, counted, megabytes, moment } from "./format.js";
import { refresh } from "./route.js";

export async function fleetView() {
  const status = await get("status");
  const peers = status.peers.toSorted((one, other) => (other.behind ?? 0) - (one.behind ?? 0));
  const figures = {
    Notes: status.notes.toLocaleString(),
    Nodes: peers.length + 1,
    "Nodes behind": peers.filter((peer) => peer.behind).length,
    "On disk": megabytes(status.store_bytes + status.index_bytes),
  };
  return [
    heading("Fleet", `As seen from this node, ${status.name}`, h("button", { id: "refresh", onclick: refresh }, "Refresh")),
    h("dl.figures", {}, Object.entries(figures).map(([name, figure]) =>
      h("div.card", {}, h("dt", {}, name), h("dd", {}, figure)))),
    status.warnings.map((warning) => h("p.warning", {}, icon("warning"), h("span", {}, warning))),
    h("h2.section", {}, "Other nodes"),
    peers.length
      ? h("ul.card.peers", {}, peers.map((peer) => peerRow(peer, status.ops)))
      : empty("No other node has been heard from", "Run “mnemule sync FOLDER” on each node, with the same stick."),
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

function peerRow(peer, ops) {
  const known = peer.behind !== null;
  const share = known ? 1 - peer.behind / Math.max(ops, 1) : 0;
  return h(peer.behind ? "li.peer.behind" : "li.peer", {},
    h("div", {},
      h("strong", {}, peer.name),
      h("p.hint", { title: peer.last_heard && moment(peer.last_heard) },
        peer.last_heard ? `Heard ${ago(peer.last_heard)}` : "Heard only through others"),
    ),
    h("div.progress", {},
      h("span.meter", {}, h("span", { style: { width: `${share * 100}%` } })),
      h("p.hint", {}, known ? holdings(peer, ops) : "It has sent no receipt yet"),
    ),
    h("div.labels", {},
      peer.clock !== "ok" && badge(`clock ${peer.clock}`, "bad"),
      peer.cards > 1 && badge(`${peer.cards} cards`, "bad"),
      !known ? badge("Unknown") : peer.behind ? badge(`${counted(peer.behind, "change")} behind`, "warn") : badge("Up to date", "good"),
    ),
  );
}

function holdings({ behind, lacks_mine: lacks, ahead }, ops) {
  return [
    `Has ${(ops - behind).toLocaleString()} of our ${counted(ops, "change")}`,
    lacks && `lacks ${lacks.toLocaleString()} written here`,
    ahead && `has ${ahead.toLocaleString()} that we lack`,
  ].filter(Boolean).join(" · ");
}
