"""Listing projects, deleting one, and finding the one that a query is about."""

import itertools
from collections import defaultdict

from mnemule.crdt.errors import NotFoundError, UsageError
from mnemule.crdt.ops import Kind
from mnemule.node.base import arguments
from mnemule.node.base.filters import select
from mnemule.node.base.times import created_at
from mnemule.node.core import lookup
from mnemule.node.core.node import Node
from mnemule.node.notes import changes, erasure
from mnemule.node.results.experience import Deleted, Project, Route
from mnemule.node.search import hits
from mnemule.node.search.bearing import Bearing
from mnemule.palace.source import Scope
from mnemule.palace.text.analysis import terms
from mnemule.trace.write.writer import Writer

ROUTING_MAX_HITS = 200
# Each further hit of a project counts for this much of the one before, so that size alone wins nothing.
HIT_DECAY = 0.3
NAMED_WEIGHT = 1.0


def listing(node: Node, scope: Scope) -> list[Project]:
    found = []
    with node.store.read() as views:
        sight = lookup.sight_today(node, views, scope.agent)
        for name in views.projects(scope.user):
            notes = filter(sight.admits, views.newest_notes(*scope, name))
            if sight.reaches(name) and (latest := next(notes, None)):
                found.append(Project(name=name, notes=1 + sum(1 for _ in notes), last_note_at=created_at(latest)))
    return found


def delete(node: Node, name: object, scope: Scope, erase: bool) -> Deleted:
    if (project := arguments.scope_id(name, "the project")) is None:
        raise UsageError("say which project to delete")
    with node.store.read() as views:
        if project not in views.projects(scope.user) or not node.sight().reaches(project):
            raise NotFoundError(f"the user {scope.user!r:.80} has no project {project!r:.200}")
        live = sum(1 for _ in views.newest_notes(*scope, project))
    if not erase:
        changes.delete_all(node.with_policy(project=project), scope)
        return Deleted(deleted=live)

    def write_pills(writer: Writer) -> None:
        if scope.agent is None and scope.run is None:
            for fleet in erasure.fleets_to_erase_in(node, writer.views):
                writer.erase_project(fleet, scope.user, project)
            writer.finish()
        _erase_one_by_one(writer, scope, project)

    done = erasure.write_erasure(node, write_pills, dry_run=False)
    if node.store.membership() is None:
        return Deleted(deleted=done["erased"])
    return Deleted(deleted=done["erased"], state=done["state"], id=done["id"])


def _erase_one_by_one(writer: Writer, scope: Scope, project: str) -> None:
    """Erases what a project's pill can't: one agent's or run's notes, and those whose headers name no project."""
    views = writer.views
    by_fleet = defaultdict[bytes, set[bytes]](set)
    for note in itertools.chain(views.newest_notes(*scope, project), views.notes_touched_by(Kind.DELETE)):
        origin = note.origin
        is_in_scope = scope.agent in (None, origin.agent_id) and scope.run in (None, origin.run_id)
        if is_in_scope and (origin.user_id, origin.project) == (scope.user, project):
            for _, op in views.creations(note.id):
                by_fleet[op.claims.fleet].add(note.id)
    for fleet, note_ids in sorted(by_fleet.items()):
        writer.erase_notes(fleet, sorted(note_ids))


def route(node: Node, query: object, scope: Scope) -> list[Route]:
    """Returns the projects that a query may be about, best first. One search covers all, so the scores compare."""
    asked = hits.query_of(node, query, scope)
    found = defaultdict[str, list[float]](list)
    with hits.search(node, asked) as search:
        for item in itertools.islice(search.items(select(*scope, None)), ROUTING_MAX_HITS):
            if (project := item.get("project")) and not _is_only_nearest(search.bearing(item)):
                found[project].append(item["score"] or 0.0)
        scores = {name: sum(score * HIT_DECAY**place for place, score in enumerate(found[name])) for name in found}
        views, sight = search.knowledge.views, search.knowledge.sight
        for name in views.projects(scope.user):
            if _is_named(name, search.terms) and any(map(sight.admits, views.newest_notes(*scope, name))):
                scores[name] = scores.get(name, 0.0) + NAMED_WEIGHT
    total = sum(scores.values())
    ranked = sorted(scores, key=lambda name: (-scores[name], name))
    return [Route(project=name, score=round(scores[name] / total, 4)) for name in ranked if scores[name]]


def _is_only_nearest(bearing: Bearing) -> bool:
    """Whether a note is a hit only because a model finds none nearer. That speaks for no project."""
    return bearing.cosine is not None and not bearing.coverage and not bearing.is_strong


def _is_named(project: str, words: frozenset[str]) -> bool:
    name = terms(project.rpartition("/")[2].replace("-", " ").replace("_", " "))
    return bool(name) and words.issuperset(name)
