"""Finding whose facts an agent's or a run's notes state, when no user is named."""

import itertools

from mnemule.palace.source import Scope
from mnemule.trace.facts.fact_index import keys_by_subject, users_under
from mnemule.trace.facts.standpoints import Owner
from mnemule.trace.views.note_views import Views

# Asking after one user costs about as much as reading this many of the scope's notes.
NOTES_PER_USER = 16


def owners_without_a_user(views: Views, scope: Scope, project: str | None) -> set[Owner]:
    """Returns the owners of a scope's live notes. It may leave out those that have no facts at all."""
    count, steps = views.scope_steps(*scope, project)
    most_users = count // NOTES_PER_USER
    keys = list(itertools.islice(keys_by_subject(views), most_users))
    if scope.agent is None or len(keys) == most_users:
        return {Owner.of(note.origin) for notes in steps for note in notes}
    with_facts = {user for key in keys for user in itertools.islice(users_under(views, key), 1)}
    users = (user for user in with_facts if user is None or views.has_served(scope.agent, user))
    candidates = (
        Owner(user, None if user else scope.agent, None, each)
        for user in users
        for each in ([None, *views.projects(user)] if project is None else [project])
    )
    return {owner for owner in candidates if _has_a_note_in(views, owner, scope)}


def _has_a_note_in(views: Views, owner: Owner, scope: Scope) -> bool:
    notes = views.newest_notes(owner.user_id, scope.agent, scope.run, owner.project)
    return any(Owner.of(note.origin) == owner for note in notes)
