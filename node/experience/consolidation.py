"""Consolidation: finding the episodes that are new since the last time, distilling them, and folding duplicates."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mnemule.crdt.circles import MAIN
from mnemule.crdt.edits import read_edit
from mnemule.crdt.notes import Note
from mnemule.crdt.ops import Kind
from mnemule.node.core import circles
from mnemule.node.core.experience_notes import signature_of
from mnemule.node.core.node import Node
from mnemule.node.experience.distillation import Distiller, Run
from mnemule.node.experience.episodes import OBSERVATION
from mnemule.node.experience.folds import fold_duplicates
from mnemule.node.results.experience import Change, Consolidated
from mnemule.node.results.pages import first_page
from mnemule.trace.views.note_views import Views

# This node's own: the log position up to which every episode has been distilled. Losing it costs only time.
DISTILLED_UP_TO = "distilled up to"
SNAPSHOT_MAX_OPS = 2000
LISTED_MAX_CHANGES = 1000
_TASK = "Consolidating"


class _News:
    def __init__(self) -> None:
        self.count = 0
        self.runs: dict[Run, int] = {}  # With the stamp of the first new episode.
        self.observations: list[tuple[int, bytes]] = []

    def add(self, episode: Note) -> None:
        run = Run.of(episode)
        stamp = episode.add.claims.stamp
        self.count += 1
        self.runs[run] = min(stamp, self.runs.get(run, stamp))
        if episode.metadata.get("kind") == OBSERVATION:
            self.observations.append((stamp, episode.id))


def consolidate(node: Node, user_id: str | None, fold: bool) -> Consolidated:
    with node.store.read() as views:
        positions = range(min(views.local.value(DISTILLED_UP_TO, 0), views.log.end), views.log.end)
    news = _news(node, positions, user_id)
    in_each_circle = list(circles.each_writable(node))  # Nothing is distilled or folded across circles.
    distilled = [change for each in in_each_circle for change in _distilled(each, news[each.store.circle or MAIN])]
    count = sum(news[each.store.circle or MAIN].count for each in in_each_circle)
    is_for_all = user_id is None and node.policy.project is None and node.store.circle is None
    # With nothing to read again but a few ops, the card is spared the write.
    if is_for_all and (count or len(positions) > SNAPSHOT_MAX_OPS):
        node.store.revise({DISTILLED_UP_TO: lambda _: positions.stop})
    folds = [change for each in in_each_circle for change in fold_duplicates(each, user_id)] if fold else []
    events = Counter(change["event"] if change else None for change in distilled)
    changes = first_page([*filter(None, distilled), *folds], LISTED_MAX_CHANGES)
    report = Consolidated(
        episodes=count,
        added=events["ADD"],
        updated=events["UPDATE"],
        retired=events["RETIRE"],
        ignored=events[None],
        folded=sum(len(change["sources"]) for change in folds),
        changes=list(changes),
    )
    if changes.has_more:
        report["has_more"] = True
    return report


def _news(node: Node, positions: range, user_id: str | None) -> dict[bytes, _News]:
    """Returns the new episodes by circle."""
    news = defaultdict[bytes, _News](_News)
    for done in range(0, len(positions), SNAPSHOT_MAX_OPS):
        node.device.progress(_TASK, done, len(positions))
        with node.store.read() as views:
            for episode in _episodes(views, positions[done : done + SNAPSHOT_MAX_OPS]):
                if user_id in (None, episode.origin.user_id) and node.sight().reaches(episode.origin.project):
                    news[episode.circle].add(episode)
    return news


def _episodes(views: Views, positions: range) -> Iterator[Note]:
    """Yields the episodes that were written, or released from quarantine, at these positions."""
    for position in positions:
        op = views.log.sound_op(position) if position < views.log.end else None
        edit = read_edit(op) if op else None
        if op and edit and (signature_of(edit.origin) or op.claims.kind == Kind.RELEASE):
            note = views.note_of(position, op)
            if note and note.live and signature_of(note.origin):
                yield note


def _distilled(node: Node, news: _News) -> Iterator[Change | None]:
    distiller = Distiller(node)
    total = len(news.runs) + len(news.observations)
    for done, (run, since) in enumerate(news.runs.items(), 1):
        yield from distiller.links(run, since)
        node.device.progress(_TASK, done, total)
    for done, (_, episode_id) in enumerate(sorted(news.observations), len(news.runs) + 1):
        yield from distiller.facts(episode_id)
        node.device.progress(_TASK, done, total)
