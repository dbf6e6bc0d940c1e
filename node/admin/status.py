"""An operator's questions: what is here, who has it, who is behind, whose clock is wrong, what is waiting."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mnemule.crdt import hlc
from mnemule.crdt.ops import CREATING_KINDS, Chain
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.node.admin.peer_status import next_stop, peer_statuses
from mnemule.node.base.times import iso
from mnemule.node.core.node import Node
from mnemule.node.facts.conflicts import conflicts
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.fleet import attention, keys, troubles
from mnemule.node.results import Status, WaitingOps
from mnemule.trace.log.op_log import BARE, WANTED
from mnemule.trace.log.waiting_runs import Gap
from mnemule.trace.views.note_views import Views
from mnemule.transport.member_keys import fingerprint_of
from mnemule.transport.retirement import RetiredKeyError, notice_about


def status(node: Node) -> Status:
    store, key = node.store, node.home.keyring().current
    identity = store.identity()
    membership = store.membership()
    peers = peer_statuses(node)
    index_bytes = _bytes_in(node.home.index)
    rewrite_pending = store.scrub_due()
    index = node.log.palace.stats()
    with store.read() as views:
        eventful = node.log.catalogue.eventful_notes(views)
        deleted = eventful.count() - eventful.live().count()
        report = Status(
            name=identity.name,
            node_id=identity.node.hex(),
            fleet=fingerprint_of(membership.root) if membership else key.fleet.hex(),
            key_id=None if membership else key.id.hex(),
            path=str(node.home.folder),
            digest=views.digest(),
            notes=_count_made(node, views) - deleted,
            deleted=deleted,
            quarantined=eventful.held_by("quarantine").count(),
            sandboxed=eventful.held_by("sandbox").count(),
            conflicts=len(conflicts(Knowledge(node, views))),
            ops=len(views.log.chains.everything()),
            erased_ops=len(views.log.marked(BARE)),
            damaged_ops=len(views.log.marked(WANTED) - views.declared_lost()),
            lost_ops=len(views.log.marked(WANTED) & views.declared_lost()),
            store_bytes=_bytes_in(node.home.folder) - index_bytes,
            index_bytes=index_bytes,
            index=index,
            rewrite_pending=rewrite_pending,
            waiting=_waiting(views),
            peers=peers,
            next_stop=next_stop(peers),
            warnings=[],
        )
    if keys.is_outdated(node, key):
        report["warnings"].append(str(RetiredKeyError(key, notice_about(store, key))))
    report["warnings"] += _own_clock(store.wall_ms(), store.known_ms()) + _warnings(report) + troubles.warnings(node)
    report["warnings"] += attention.warnings(node)
    return report


def _count_made(node: Node, views: Views) -> int:
    """Returns how many notes are live or deleted, but not erased."""
    catalogue = node.log.catalogue
    if views.log.circle:  # The table of kinds doesn't tell one circle from another.
        return catalogue.notes(views).count()
    return sum(map(views.count, CREATING_KINDS)) - catalogue.eventful_notes(views).count_repeats()


def _bytes_in(folder: Path) -> int:
    total = 0
    with suppress(FileNotFoundError):
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size if path.is_file() else 0
    return total


def _waiting(views: Views) -> list[WaitingOps]:
    waiting, chains, rows = views.waiting, views.log.chains, []
    by_chain: defaultdict[Chain, list[Gap]] = defaultdict(list)
    for gap in waiting.gaps():
        by_chain[gap.tip.chain].append(gap)
    for chain, gaps in by_chain.items():
        name = run.author.name if (run := waiting.run(gaps[0])) else chain.node.hex()
        held = max((branch.last for branch in chains.of(chain)), default=0)
        for _, first, last in OpSet(Stretch(0, gap.follows.seq + 1, gap.tip.seq) for gap in gaps):
            if first == 1 or any(gap.follows.seq == first - 1 and chains.find(gap.follows) for gap in gaps):
                waits_for = "the erasure that took their text"
            else:
                start = min(held + 1, first - 1)
                waits_for = f"change {start}" if start == first - 1 else f"changes {start} to {first - 1}"
            rows.append(WaitingOps(node=name, first=first, last=last, waits_for=waits_for))
            held = last
    return rows


def _own_clock(wall_ms: int, known_ms: int) -> list[str]:
    if not hlc.is_plausible(wall_ms):
        return [f"this node's clock is wrong: it reads {iso(wall_ms)[:16]}"]
    if known_ms > wall_ms + hlc.TOLERANCE_MS:
        reads = iso(wall_ms)[:16]
        heard = iso(known_ms)[:16]
        return [f"this node's clock reads {reads}, but it has heard of {heard}: it is slow, or a peer's is fast"]
    return []


def _warnings(report: Status) -> list[str]:
    warnings = []
    for peer in report["peers"]:
        if peer["is_silent"]:
            warnings.append(
                f"{peer['name']} has been silent for {peer['silent_days']:,} days: what it wrote since is not here"
            )
        if peer["clock"] != "ok":
            warnings.append(f"the clock of {peer['name']} is {peer['clock']}: it read {str(peer['clock_reads'])[:16]}")
        if peer["name"] == report["name"]:
            warnings.append(
                f"another card goes by this node's name, {peer['name']}. Unless that was this card before a restore, "
                "rename one of the two with `mnemule init --name NEW`"
            )
        elif peer["cards"] > 1:
            warnings.append(
                f"{peer['cards']} cards go by the name {peer['name']}: it was cloned or restored, or two nodes share it"
            )
    for row in report["waiting"]:
        warnings.append(f"changes {row['first']} to {row['last']} of {row['node']} wait for {row['waits_for']}")
    if report["quarantined"]:
        warnings.append(f"{report['quarantined']} notes are quarantined; see `mnemule quarantine list`")
    if report["damaged_ops"]:
        warnings.append(f"{report['damaged_ops']} damaged changes will come back from the next spool or peer with them")
    if report["index"]["problem"]:
        warnings.append(f"search goes by keywords alone: {report['index']['problem']}")
    if report["index"]["pending"]:
        warnings.append(f"{report['index']['pending']} notes await their vectors; `mnemule reindex` makes them")
    if report["rewrite_pending"]:
        warnings.append("erased text is hidden but still on the disk; the next sync with room to spare removes it")
    return warnings
