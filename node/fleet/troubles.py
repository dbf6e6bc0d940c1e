"""What the last sync with each spool could not put right. A timer reads no report, so `status` shows these."""

import os
from contextlib import suppress
from pathlib import Path

from mnemule.node.core.node import Node
from mnemule.transport.endpoint import Trouble

TROUBLES = "spool troubles"
SPOOLS_MAX = 16
TROUBLES_SHOWN_PER_SPOOL = 3


def record(node: Node, outbox: Path, found: list[Trouble]) -> None:
    """Replaces what is kept for this spool. Nothing is written unless that changes."""
    found = sorted(set(found), key=lambda trouble: (not trouble.is_erased_text, trouble.text))
    kept = found[:TROUBLES_SHOWN_PER_SPOOL]
    if rest := found[TROUBLES_SHOWN_PER_SPOOL:]:
        kept.append(Trouble(f"{outbox}: `mnemule sync` there lists {len(rest):,} more", rest[0].is_erased_text))
    # As bytes, since a path need not be valid text.
    rows = [[os.fsencode(trouble.text), trouble.is_erased_text] for trouble in kept]
    by_spool = dict(node.store.recall(TROUBLES, []))
    if rows != by_spool.pop(os.fsencode(outbox), []):
        latest = [(os.fsencode(outbox), rows)] if rows else []
        node.store.revise({TROUBLES: lambda _: [*latest, *by_spool.items()][:SPOOLS_MAX]})


def warnings(node: Node) -> list[str]:
    """Returns the lines for `status`. Erased text is always named; other trouble only while its spool is there."""
    lines = []
    for outbox, rows in node.store.recall(TROUBLES, []):
        is_there = False
        with suppress(OSError):
            is_there = node.device.host.files.is_folder(Path(os.fsdecode(outbox)))
        lines += [text.decode(errors="replace") for text, is_erased_text in rows if is_erased_text or is_there]
    return lines
