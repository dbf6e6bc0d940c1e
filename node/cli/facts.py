"""Commands that ask about facts, state them, and derive them."""

import os
from typing import Any

import click

from mnemule.crdt.errors import NotFoundError
from mnemule.node.base.wording import counted, excerpt, say, short_id, short_time
from mnemule.node.cli import output
from mnemule.node.cli.options import id_argument, json_option, opened, sandbox_option, scope_options, where_option
from mnemule.node.memory.memory import Memory
from mnemule.node.results import Fact, Moment

API_KEY_VARIABLE = "MNEMULE_ENRICH_KEY"
as_of_option = click.option("--as-of", metavar="TIME", help="What held at that time.")
site_option = click.option("--site", help="Only about this site's things.")


def sentence(fact: Fact) -> str:
    return f"{fact['subject']} {'NOT ' if fact['negated'] else ''}{fact['relation']} {fact['value']}".strip()


def fact_or_note_id(memory: Memory, prefix: str) -> str:
    """Returns the full id, or else the prefix, which may be a derived fact's: only the calls on facts know those."""
    try:
        return memory.complete_id(prefix)
    except NotFoundError:
        return prefix


def _row(fact: Fact) -> dict[str, object]:
    return {
        "id": short_id(fact["id"]),
        "subject": fact["subject"],
        "relation": ("NOT " if fact["negated"] else "") + fact["relation"],
        "value": fact["value"],
        "from": (fact["valid_from"] or "")[:10],
        "to": "(planned)" if fact["state"] == "planned" else (fact["valid_to"] or "")[:10],
        "source": fact["source"],
        "note": short_id(fact["note_id"]),
    }


def _rows(listed: list[Fact]) -> list[dict[str, object]]:
    """Returns the facts as rows. The site, the project and a remark get a column only if any fact has one."""
    rows = list(map(_row, listed))
    for column, cells in (
        ("circle", [fact.get("circle") for fact in listed]),
        ("site", [fact["site"] for fact in listed]),
        ("project", [fact.get("project") for fact in listed]),
        ("remark", list(map(_remark, listed))),
    ):
        if any(cells):
            rows = [{**row, column: cell} for row, cell in zip(rows, cells, strict=True)]
    return rows


def _remark(fact: Fact) -> str | None:
    if aside := fact.get("set_aside"):
        return f"set aside by {aside['by']} on {aside['node']}" if aside["by"] else f"set aside on {aside['node']}"
    return f"doubted: see note {short_id(fact['doubted_by'])}" if fact["doubted"] else None


def _moment_row(moment: Moment) -> dict[str, object]:
    fact = moment["fact"]
    marks = fact["site"], moment["in_conflict"] and "in conflict", moment["wrong_clock"] and "wrong clock"
    return {
        "date": short_time(moment["at"]),
        "what": moment["kind"].replace("_", " "),
        "id": short_id(fact["id"]),
        "fact": " ".join((sentence(fact), *(f"({mark})" for mark in marks if mark))),
    }


@click.command()
@scope_options
@click.option("--subject", help="Only about this person or thing.")
@click.option("--relation", help="Only this relation, such as located_in.")
@as_of_option
@click.option("--known-at", metavar="TIME", help="Going by what had been written by then.")
@click.option("--history", is_flag=True, help="Retired and planned ones too.")
@site_option
@json_option
def facts(as_json: bool, **options: Any) -> None:
    """List the facts that hold now, or held at some time."""
    with opened() as memory:
        found = memory.facts(**options)
    output.show_rows(found, as_json, _rows(found), wrap=("subject", "value"), empty="No facts.")


@click.command()
@click.argument("query")
@scope_options
@where_option
@as_of_option
@click.option("--max-tokens", default=2500, show_default=True, help="The budget.")
@json_option
def context(query: str, as_json: bool, **options: Any) -> None:
    """Print the facts and notes that bear on QUERY, ready for a prompt."""
    with opened() as memory:
        text = memory.context(query, **options)
    (output.show_json if as_json else output.show)(text)


@click.command()
@click.argument("entity")
@scope_options
@site_option
@json_option
def about(entity: str, as_json: bool, **scope: Any) -> None:
    """Show what is known of a person or thing, and what it depends on."""
    with opened() as memory:
        dossier = memory.about(entity, **scope)
    if as_json:
        return output.show_json(dossier)
    sections: dict[str, list[dict[str, object]]] = {
        "Now": _rows(dossier["facts"] + dossier["mentions"]),
        "Before, or planned": _rows(dossier["history"]),
        "Depends on": [{"entity": d["entity"], "because": sentence(d["fact"])} for d in dossier["depends_on"]],
        "Needed by": [{"entity": d["entity"], "because": sentence(d["fact"])} for d in dossier["needed_by"]],
        "Notes": [{"id": short_id(note["id"]), "note": excerpt(note["memory"])} for note in dossier["notes"]],
    }
    near = f" Near names: {', '.join(dossier['near_names'])}." if dossier["near_names"] else ""
    output.show_sections(sections, wrap=("value", "because"), empty=f"Nothing is known about {entity}.{near}")
    return output.say_if_more(dossier.get("has_more", False), "`mnemule search` lists the other notes")


@click.command()
@scope_options
@click.option("--subject", help="Only about this person or thing.")
@click.option("--since", metavar="TIME", help="From this time on.")
@click.option("--until", metavar="TIME", help="Up to this time.")
@site_option
@json_option
def timeline(as_json: bool, **options: Any) -> None:
    """List dated events, and when facts began and ended."""
    with opened() as memory:
        moments = memory.timeline(**options)
    rows = list(map(_moment_row, moments))
    output.show_rows(moments, as_json, rows, wrap=("fact",), empty="Nothing is dated in that time.")


@click.command("assert")
@click.argument("subject")
@click.argument("relation")
@click.argument("value")
@scope_options
@click.option("--from", "valid_from", metavar="TIME", help="Since when it holds, if not from now.")
@click.option("--to", "valid_to", metavar="TIME", help="Until when it holds.")
@click.option("--single/--many", default=None, help="Whether it retires other values. Default: as the packs say.")
@click.option("--negated", is_flag=True, help="State that it does not hold.")
@click.option("--confidence", default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--site", help="The site whose thing it is about, if not this node's.")
@json_option
def assert_fact(as_json: bool, **fact: Any) -> None:
    """State a fact outright."""
    with opened(create=True) as memory:
        stated = memory.assert_fact(**fact)
    if as_json:
        return output.show_json(stated)
    return output.show(stated["id"])


@click.command()
@id_argument
@sandbox_option
@json_option
def retract(prefix: str, agent_id: str | None, as_json: bool) -> None:
    """End a fact from now on."""
    with opened() as memory:
        output.report(memory.retract_fact(fact_or_note_id(memory, prefix), agent_id=agent_id), as_json, "Retracted.")


@click.command()
@id_argument
@click.argument("value")
@click.option("--if-version", metavar="VERSION", help="Only if the conflict is still as it was listed.")
@json_option
def settle(prefix: str, value: str, if_version: str | None, as_json: bool) -> None:
    """Keep one VALUE of a conflict between facts."""
    with opened() as memory:
        settled = memory.settle_fact(fact_or_note_id(memory, prefix), value, if_version=if_version)
    undo = f"mnemule delete {short_id(settled['note_id'])}"
    output.report(settled, as_json, f"Kept: {sentence(settled['fact'])}. To undo it, run `{undo}`.")


@click.command()
@id_argument
@sandbox_option
@json_option
def audit(prefix: str, agent_id: str | None, as_json: bool) -> None:
    """Trace a fact or a note to its words, change, node and hashes."""
    with opened() as memory:
        trail = memory.audit(fact_or_note_id(memory, prefix), agent_id=agent_id)
    if as_json:
        return output.show_json(trail)
    fact, op = trail["fact"], trail["op"]
    edges = (f"{short_id(edge['source'])} {edge['kind']} {short_id(edge['target'])}" for edge in trail["edges"])
    quotes = [premise["quote"] for premise in trail["premises"]] or [trail["quote"]]
    return output.show_fields(
        {
            "fact": fact and f"{sentence(fact)} ({fact['state']}, confidence {fact['confidence']:.2f})",
            "rule": fact and fact.get("rule"),
            "words": "\n".join(excerpt(quote) or "" for quote in quotes),
            "note": trail["note"]["id"] + (" (deleted)" if trail["deleted"] else ""),
            "written": f"{op['at']} on {op['node']}, as its change {op['seq']}",
            "change hash": op["hash"],
            "body hash": op["body_hash"],
            "signature": "checked" if trail["signed"] else "DOES NOT CHECK; run `mnemule verify`",
            "edges": "\n".join(edges) or None,
        }
    )


@click.group()
def rule() -> None:
    """Derive facts from facts, on every node of the fleet."""


@rule.command("add")
@click.argument("text")
@json_option
def add_rule(text: str, as_json: bool) -> None:
    """Add a rule, such as 'serves(X, Z) :- feeds(X, Y), serves(Y, Z).'"""
    with opened() as memory:
        added = memory.add_rule(text)
    output.report(added, as_json, f"Added rule {short_id(added['id'] or '')}.")


@rule.command("list")
@json_option
def list_rules(as_json: bool) -> None:
    """List the built-in rules and the fleet's own, and say which are skipped."""
    with opened() as memory:
        rules = memory.rules()
    rows = [{"id": short_id(r["id"] or "built in"), "rule": r["rule"], "problem": r["problem"]} for r in rules]
    output.show_rows(rules, as_json, rows, wrap=("rule", "problem"), empty="No rules.")


@rule.command("remove")
@id_argument
@json_option
def remove_rule(prefix: str, as_json: bool) -> None:
    """Remove a rule, and so what it derived."""
    with opened() as memory:
        output.report(memory.remove_rule(memory.complete_id(prefix)), as_json, "Removed.")


@click.command(epilog=f"If the endpoint wants a key, put it in ${API_KEY_VARIABLE}.")
@click.argument("endpoint")
@click.option("--model", help="The model's name at that endpoint.")
@scope_options
@click.option("--limit", type=int, help="Read at most this many notes, the newest first.")
@json_option
def enrich(as_json: bool, **options: Any) -> None:
    """Have a model at an OpenAI-compatible ENDPOINT read the notes that gave no facts."""
    with opened() as memory:
        report = memory.enrich(api_key=os.environ.get(API_KEY_VARIABLE), **options)
    for problem in (*report["rejected"], *report["failed"]):
        say(f"{short_id(problem['note_id'])}: {problem['reason']}")
    output.report(report, as_json, f"Read {counted(report['read'], 'note')}, found {counted(report['facts'], 'fact')}.")
    output.say_if_more(report.get("has_more", False), "run it again to read them")
    if report["failed"]:
        raise click.exceptions.Exit(1)
