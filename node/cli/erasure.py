"""Commands that erase."""

import click

from mnemule.node.base.wording import counted
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import json_option, opened
from mnemule.node.core.lookup import check_erasable
from mnemule.node.memory.memory import Memory


@click.command()
@click.argument("prefixes", metavar="[ID]...", nargs=-1)
@click.option("--user", "user_id", help="Every note of this user, even those still on their way.")
@click.option("--dry-run", is_flag=True, help="Only say how many notes would go.")
@yes_option
@json_option
def erase(prefixes: tuple[str, ...], user_id: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove the text of notes, or of all of a user's, for good and from the whole fleet.

    Give at least 8 characters of each ID. What derives from a note goes with it.
    """
    if bool(prefixes) == (user_id is not None):
        raise click.UsageError("give either IDs or --user")
    for prefix in prefixes:
        check_erasable(prefix)
    with opened() as memory:
        ids = [memory.complete_id(prefix) for prefix in prefixes] or None
        if not dry_run:
            confirm(lambda: _question_to_erase(memory, ids, user_id), yes)
        result = memory.erase(ids, user_id=user_id, dry_run=dry_run)
    notes = counted(result["erased"], "note")
    message = f"Would erase {notes} here." if dry_run else f"Erased {notes} here. Other nodes follow as they sync."
    output.report(result, as_json, message)


def _question_to_erase(memory: Memory, ids: list[str] | None, user_id: str | None) -> str | None:
    count = memory.erase(ids, user_id=user_id, dry_run=True)["erased"]
    if user_id is not None:
        return f"Erase the {counted(count, 'note')} of {user_id} here, and any on other nodes, for good?"
    return f"Erase {counted(count, 'note')} on every node, for good?" if count > 1 else None


COMMANDS = (erase,)
