"""Shortening a note's history to the writes that still bear on it, so that reading it doesn't take longer with age.

An abridgement changes no result. It is used only while each later op comes after all that it covers, and otherwise
the note is merged from all its ops again. See docs/internals/history.md.
"""

import itertools

from mnemule.crdt.edits import TEXT
from mnemule.crdt.lineage import first_said, texts_behind
from mnemule.crdt.notes import RECENT_NAMED_OPS, Note, Omitted, Write
from mnemule.crdt.ops import Kind


def abridge(note: Note) -> Omitted | None:
    """Returns which of a note's ops to keep and what the others did, or None if the note needs them all."""
    if not _may_abridge(note):
        return None
    standing = {register: note.standing(register) for register in note.versions}
    texts = [text for each in standing[TEXT] for text in _telling_texts(note, each)]
    needed = {write.op.id for write in itertools.chain(texts, _landmarks(note), *standing.values())}
    kept = [write for write in (*note.writes, *note.remarks) if write.op.id in needed]
    trials = [write.edit.trials for write in kept]
    deleted = {seen for write in note.writes if write.op.claims.kind == Kind.DELETE for seen in write.edit.saw}
    successes, failures = note.trials
    return Omitted(
        kept={write.op.id: place for place, write in enumerate(kept)},
        frontier={write.op.id for write in note.frontier},
        standing={write.in_register(register) for register, writes in standing.items() for write in writes},
        deleted=needed & (deleted | (note.omitted.deleted if note.omitted else set())),
        text_before=_links(note, standing[TEXT], needed),
        trials=(successes - sum(each[0] for each in trials), failures - sum(each[1] for each in trials)),
    )


def is_faithful(note: Note) -> bool:
    """Whether a note that was merged from an abridgement and the later ops is what all its ops would give."""
    if note.omitted is None:
        return True
    kept = note.omitted.kept
    last_text = [write for write in note.writes if write.op.id in kept and TEXT in write.edit.registers][-1]
    frontier = note.omitted.frontier - {note.add.id}
    later: set[bytes] = set()
    newest_texts = {last_text.op.id}
    for write in note.writes:
        if write.op.id in kept:
            continue
        if later.isdisjoint(write.edit.saw) and not frontier.issubset(write.edit.saw):
            return False
        later.add(write.op.id)
        if TEXT in write.edit.registers:
            if not last_text.op.creates and newest_texts.isdisjoint(write.edit.saw):
                return False
            newest_texts.add(write.op.id)
    remarks = (remark for remark in note.remarks if remark.op.id not in kept)
    return _may_abridge(note) and all(_leaves_the_past_alone(remark, later) for remark in remarks)


def _leaves_the_past_alone(remark: Write, later: set[bytes]) -> bool:
    kind = remark.op.claims.kind
    return kind == Kind.TRIAL or (kind == Kind.ENRICH and later.issuperset(remark.edit.saw))


def _may_abridge(note: Note) -> bool:
    """Whether the note is free of all that is judged by a whole history: rules, sandboxes, corrections and folds."""
    if note.origin.is_of_a_rule or note.writes[0].edit.flags:
        return False
    return not any(write.edit.sandboxed or write.edit.folds or write.is_correction for write in note.writes)


def _landmarks(note: Note) -> list[Write]:
    """Returns the writes and remarks that readers and writers look for, whether or not they hold a present value."""
    last_of_each_kind = {write.op.claims.kind: write for write in note.writes}
    last_trials = {trial.op.chain.node: trial for trial in note.remarks_of(Kind.TRIAL)}
    return [
        note.writes[0],
        *note.writes[-RECENT_NAMED_OPS:],
        *note.frontier,
        *last_of_each_kind.values(),
        *last_trials.values(),
        *(write for write in note.writes if write.edit.flags),
        *[write for write in note.writes if write.edit.facts][-1:],
        *(remark for remark in note.remarks if remark.op.claims.kind != Kind.TRIAL),
    ]


def _telling_texts(note: Note, text: Write) -> list[Write]:
    """Returns the texts that first said the facts of this one, each with the text before it, which didn't."""
    firsts = {saying.text.op.id for saying in first_said(note, text).values()}
    pairs = itertools.pairwise(texts_behind(note, text)) if firsts else ()
    return [each for pair in pairs if pair[0].op.id in firsts for each in pair]


def _links(note: Note, standing: list[Write], needed: set[bytes]) -> dict[bytes, bytes]:
    """Returns, for each kept text on the way to a standing one, the nearest kept text that it was made from."""
    links: dict[bytes, bytes] = {}
    for text in standing:
        links.update(itertools.pairwise(each.op.id for each in texts_behind(note, text) if each.op.id in needed))
    return links
