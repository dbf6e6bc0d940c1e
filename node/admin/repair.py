"""Checking a store, and mending it from what is left in its own file and from other copies of its ops."""

import time
from contextlib import closing
from functools import partial
from pathlib import Path

from mnemule.crdt.errors import DamagedError, PartialCopyError, UsageError
from mnemule.crdt.ops import Chain
from mnemule.crdt.opset import OpSet
from mnemule.node.base.home import Home, Host, default_name
from mnemule.node.core.index_source import TraceSource
from mnemule.node.core.node import Node
from mnemule.node.core.open_log import BRANCH
from mnemule.node.fleet import exchanges
from mnemule.node.results import Verdict
from mnemule.trace.db.environment import plain_errors
from mnemule.trace.log.op_log import WANTED
from mnemule.trace.repair import write_off
from mnemule.trace.repair.findings import Findings, check, describe
from mnemule.trace.store import Store
from mnemule.transport.peers import Peers


def verify(node: Node, repair: bool, source: object) -> Verdict:
    if source is not None and not repair:
        raise UsageError("a source is for repair")
    node = node.in_circle(None)
    if repair:
        node.home.require_writable()
        return _Repair(node, source).run()
    problem = node.store.structure_problem()
    problems = _key_problems(node) + ([f"the store is damaged: {problem}"] if problem else _problems(node))
    return Verdict(ok=not problems, problems=problems, repaired=[])


def complete_partial_copy(folder: Path) -> list[str]:
    """Makes a store that was cut short fit to be opened, with whatever it has. Returns what was wrong with it."""
    home, mended = Home(folder, Host()), []
    try:
        if not home.exists():
            return []
    except PartialCopyError as error:
        home.keyring()  # Without a key, it would be of no use, and may be no store at all.
        with plain_errors(folder):
            home.stamp()
        mended.append(f"the store was incomplete: {error.problem}")
    host = Host()
    with closing(Store(folder, host.files, time.time, host.random, durable=True)) as store:
        try:
            store.identity()
        except PartialCopyError as error:
            mended.append(_salvage(home, host, store, error.problem))
        except DamagedError:
            pass  # It can be opened, and `verify` goes on from there.
    return mended


class _Repair:
    def __init__(self, node: Node, source: object) -> None:
        self._node = node
        self._store = node.store
        self._source = source
        self._key_problems = _key_problems(node)
        self._salvages: list[str] = []

    def run(self) -> Verdict:
        node, store = self._node, self._store
        if problem := store.structure_problem():
            self._salvages.append(_salvage(node.home, node.device.host, store, problem))
        asked_before = OpSet() if store.is_freshly_salvaged() else store.wanted()
        findings = self._check()
        found = findings.problems + _index_problems(node)
        given_up: list[str] = []
        if found or store.is_freshly_salvaged():
            given_up = self._mend(findings, asked_before)
            left = _problems(node)
        else:
            left = []
            store.note_findings(findings)
        repaired = [problem for problem in found if problem not in left and not given_up]
        problems = self._key_problems + given_up + left
        return Verdict(ok=not problems, problems=problems, repaired=self._salvages + repaired)

    def _mend(self, findings: Findings, asked_before: OpSet) -> list[str]:
        """Mends what can be mended, and returns a line for each stretch of ops that had to be given up."""
        node, store = self._node, self._store
        if findings.damaged:
            store.mend_places()
            findings = self._check()
        store.note_findings(findings)
        if findings.damaged or store.is_freshly_salvaged():
            self._fetch()
            findings = self._check()
            store.note_findings(findings)
        hopeless = self._hopeless_chains(findings.damaged, asked_before)
        given_up = self._write_off(hopeless) if hopeless and not self._key_problems else []
        store.write(write_off.erase_again)
        store.note_repaired()
        node.log.reindex()
        node.log.settle()
        return given_up

    def _fetch(self) -> None:
        """Takes in what the given source has, or else what the spools last used have."""
        node = self._node
        if self._key_problems or self._store.recall(BRANCH):
            return
        for place in exchanges.known_spools(node) if self._source is None else [self._source]:
            exchanges.fetch(node, place)

    def _hopeless_chains(self, damaged: OpSet, asked_before: OpSet) -> set[Chain]:
        """Returns the chains with ops of ours that no peer is known to have, or with any that didn't come back."""
        chains = self._store.chains()
        with self._store.read() as views:
            own_nodes = set(views.local.own_names())
        elsewhere = OpSet()
        for replica in exchanges.replicas(self._node):
            peers = Peers(replica)
            elsewhere |= OpSet.union(peers.acknowledged(name, chains) for name in peers.names())
        only_here = OpSet(each for each in damaged - elsewhere if chains.branches[each.branch].chain.node in own_nodes)
        return {chains.branches[stretch.branch].chain for stretch in only_here | (damaged & asked_before)}

    def _write_off(self, chains: set[Chain]) -> list[str]:
        node, store = self._node, self._store
        if not store.is_freshly_salvaged():
            # This clears the damaged records out of the file and the views, and may find earlier copies of them.
            store.salvage(default_name(node.device.host), node.home.membership())
        with store.read() as views:
            log = views.log
            missing = [each for each in log.marked(WANTED) if log.chains.branches[each.branch].chain in chains]
            blank = OpSet(each for each in missing if log.is_blank(log.position(each.branch, each.first) or 0))
            newly_lost = blank - views.declared_lost()
            lines = [describe(log, each, "lost, unless another node has a copy") for each in newly_lost]
        fleet = node.log.fleet()
        with node.home.lock("sync"):
            store.write(lambda writer: write_off.write_off(writer, fleet, chains))
        store.accept([])  # Runs that were waiting beside a gap have a place now.
        store.note_findings(self._check())
        return lines

    def _check(self) -> Findings:
        return _findings(self._node)


def _salvage(home: Home, host: Host, store: Store, problem: str) -> str:
    with home.lock("scrub"):
        store.salvage(default_name(host), home.membership())
    saved = len(store.chains().everything() - store.wanted())
    return (
        f"the store was damaged: {problem}. It was built anew from the {saved:,} changes that are left; "
        "any others, edits and erasures among them, are missing until a sync brings them"
    )


def _key_problems(node: Node) -> list[str]:
    try:
        node.home.keyring()
    except DamagedError as error:
        return [str(error)]
    return []


def _problems(node: Node) -> list[str]:
    return _findings(node).problems + _index_problems(node)


def _findings(node: Node) -> Findings:
    with node.store.read() as views:
        return check(views, partial(node.device.progress, "Verifying"))


def _index_problems(node: Node) -> list[str]:
    with node.store.read() as views:
        return node.log.palace.verify(TraceSource(views))
