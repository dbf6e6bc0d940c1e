"""Commands that erase, and those for a managed fleet's erasure requests and certificates."""

import json

import click

from mnemule.node.base.wording import counted, say
from mnemule.node.cli import output
from mnemule.node.cli.confirmation import confirm, yes_option
from mnemule.node.cli.options import id_argument, json_option, opened, read_input
from mnemule.node.core.lookup import check_erasable
from mnemule.node.fleet.certificates import certificate_problem
from mnemule.node.fleet.erasure_ids import complete_erasure_id
from mnemule.node.memory.memory import Memory
from mnemule.node.results import Erased
from mnemule.node.results.trust import Certificate


@click.command()
@click.argument("prefixes", metavar="[ID]...", nargs=-1)
@click.option("--user", "user_id", help="Every note of this user, even those still on their way.")
@click.option("--dry-run", is_flag=True, help="Only say how many notes would go.")
@yes_option
@json_option
def erase(prefixes: tuple[str, ...], user_id: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove the text of notes, or of all of a user's, for good and from the whole fleet.

    Give at least 8 characters of each ID. What derives from a note goes with it. In a managed fleet, a device that
    is no admin only hides the text, and requests its erasure.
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
        is_managed = memory._node.store.membership() is not None
    output.report(result, as_json, _outcome(result, dry_run, is_managed))


def _outcome(result: Erased, dry_run: bool, is_managed: bool) -> str:
    notes, is_request = counted(result["erased"], "note"), result["state"] == "requested"
    if dry_run:
        return f"Would hide {notes} here, and ask an admin to erase." if is_request else f"Would erase {notes} here."
    if is_request:
        return f"Hid {notes} here. An admin approves or declines the request {result['id']}."
    named = f" Its certificate goes by the id {result['id']}." if is_managed and result["id"] else ""
    return f"Erased {notes} here. Other nodes follow as they sync.{named}"


def _question_to_erase(memory: Memory, ids: list[str] | None, user_id: str | None) -> str | None:
    plan = memory.erase(ids, user_id=user_id, dry_run=True)
    count = plan["erased"]
    if plan["state"] == "requested":
        is_slight = user_id is None and count <= 1
        return None if is_slight else f"Hide {counted(count, 'note')} on every device, and ask an admin to erase?"
    if user_id is not None:
        return f"Erase the {counted(count, 'note')} of {user_id} here, and any on other nodes, for good?"
    return f"Erase {counted(count, 'note')} on every node, for good?" if count > 1 else None


@click.command("erasure-requests")
@json_option
def erasure_requests(as_json: bool) -> None:
    """List the erasures that await an admin's answer, the oldest first."""
    with opened() as memory:
        requests = memory.erasure_requests()
    output.show_rows(requests, as_json, requests, empty="No erasure awaits an answer.")


@click.command("approve-erasure")
@id_argument
@yes_option
def approve_erasure(prefix: str, yes: bool) -> None:
    """Carry out a requested erasure, for good. It takes an admin, and at least 8 characters of the ID."""
    check_erasable(prefix)
    with opened() as memory:
        request_id = complete_erasure_id(memory._node, prefix)
        confirm(lambda: _question_to_approve(memory, request_id), yes)
        memory.approve_erasure(request_id)
    say("Erased here. Other devices follow, and confirm it, as they sync.")


def _question_to_approve(memory: Memory, request_id: str) -> str | None:
    parts = [request for request in memory.erasure_requests() if request["id"] == request_id]
    reach = " and ".join(f"{counted(part['notes'], 'note')} of {part['circle']}" for part in parts)
    return f"Erase {reach} on every device, for good, as {parts[0]['device']} asks?" if parts else None


@click.command("decline-erasure")
@id_argument
def decline_erasure(prefix: str) -> None:
    """Refuse a requested erasure, which brings its notes back. It takes an admin."""
    with opened() as memory:
        memory.decline_erasure(complete_erasure_id(memory._node, prefix))
    say("Declined. The notes are back here, and on other devices as they sync.")


@click.command("erasure-certificate")
@id_argument
def erasure_certificate(prefix: str) -> None:
    """Print a signed list, as JSON, of the devices that have and have not confirmed an erasure. It takes an admin."""
    with opened() as memory:
        certificate = memory.erasure_certificate(complete_erasure_id(memory._node, prefix))
    output.show_json(certificate)
    say(_tally(certificate))


@click.command("verify-certificate")
@click.argument("file")
@click.option("--fingerprint", required=True, help="The fleet's. Don't take it from the certificate.")
def verify_certificate(file: str, fingerprint: str) -> None:
    """Check the erasure certificate in FILE (or `-`). It needs no store."""
    text = read_input(file)
    if problem := certificate_problem(text, fingerprint):
        say(f"Not valid: {problem}.")
        raise click.exceptions.Exit(1)
    output.show(f"The certificate is valid. {_tally(json.loads(text))}")


def _tally(certificate: Certificate) -> str:
    former = certificate["former"]
    outstanding = [f"{name} (no longer a member)" if name in former else name for name in certificate["outstanding"]]
    confirmed = ", ".join(certificate["confirmed"]) or "nobody"
    return f"Confirmed: {confirmed}. Outstanding: {', '.join(outstanding) or 'nobody'}."
