"""Extracting the facts that travel with a note. This happens once, outside the transaction.

It reads only screened texts, so the facts that it finds in them need no screening of their own.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from mnemule.crdt.assertions import FACTS_MAX_PER_OP, Assertion, Source, Tense
from mnemule.crdt.edits import DEFAULT_ROLE, TEXT, Edit, Origin
from mnemule.crdt.hlc import to_ms
from mnemule.crdt.notes import Note
from mnemule.node.base.times import from_ms
from mnemule.node.core.node import Node
from mnemule.node.facts import antecedents, dates, loans
from mnemule.node.facts.antecedents import TENSES, Antecedent, speaker_of
from mnemule.node.facts.loans import Lender, Loan
from mnemule.trace.extract.parser import Parsed
from mnemule.trace.extract.statements import Setting, Statement
from mnemule.trace.facts.registers import Owner
from mnemule.trace.facts.versions import text_facts
from mnemule.trace.write.screened import Screened, require_screened
from mnemule.trace.write.seal import seal

if TYPE_CHECKING:
    from mnemule.trace.extract.extractor import Extractor


class Stated(NamedTuple):
    """A write with the facts in its own words, and those that borrow an earlier note's."""

    edit: Screened
    loan: Loan | None = None

    @property
    def facts(self) -> tuple[Assertion, ...]:
        return (*self.edit.facts, *self.loan.edit.facts) if self.loan else self.edit.facts


def with_facts(node: Node, edits: Sequence[Screened], follow_last_note: bool = True) -> list[Stated]:
    """Returns new notes with the facts that they state. They are of one scope, in the order in which they were said."""
    if not edits:
        return []
    extractor = node.device.extractor
    now = from_ms(node.store.now_ms())
    origins = dict.fromkeys(edit.origin for edit in edits)
    speakers = list(dict.fromkeys(map(speaker_of, origins)))
    settings = {origin: _setting(origin, now, speakers) for origin in origins}
    last = antecedents.last_said(node, edits[0].origin, to_ms(now)) if follow_last_note else None
    earlier = {last.speaker: last} if last else {}
    stating: list[Stated] = []
    batch: list[Edit] = []
    texts_and_settings = [(edit.registers[TEXT], settings[edit.origin]) for edit in edits]
    messages = extractor.parse(texts_and_settings)
    for place, (edit, message, (_, alone)) in enumerate(zip(edits, messages, texts_and_settings, strict=True)):
        before = earlier.pop(alone.speaker, None)
        if before and len(before.lenders) > loans.LENDERS_MAX_NOTES:
            before = None
        if earlier:
            earlier = {speaker: each._replace(reply=message.text) for speaker, each in earlier.items()}
        setting = before.given_to(alone, to_ms(alone.said_at)) if before else alone
        if not (found := extractor.stated(message, setting)):
            stating.append(Stated(edit))
            continue
        stated, lenders = _stated(node, edit, message, setting, before, found, batch)
        stating.append(stated)
        batch.append(stated.edit._replace(facts=stated.facts) if stated.loan else stated.edit)
        # A quarantined note's facts wait for its release, and no later "she" or "that" may pick them up.
        if not edit.flags:
            lenders = [Lender(place, stated.edit.facts), *lenders]
            earlier[alone.speaker] = Antecedent(alone.speaker, message.text, found, to_ms(alone.said_at), lenders)
    return stating


def facts_in(node: Node, text: str, origin: Origin) -> tuple[Assertion, ...]:
    """Returns the facts that a text states when it is read by itself. They have yet to be screened."""
    return with_facts(node, [seal(Edit({TEXT: text}, origin=origin))], follow_last_note=False)[0].facts


def was_left_unread(node: Node, note: Note) -> bool:
    """Whether a note's text states facts that it doesn't carry, as that of one added with `infer=False` may."""
    if any(write.edit.facts for write in (*note.writes, *note.remarks)):
        return False
    setting = _setting(note.origin, from_ms(note.said_ms), [])
    texts = {note.writes[0].edit.registers[TEXT], note.text}
    return any(node.device.extractor.statements(text, setting) for text in texts)


def with_facts_of_update(node: Node, note: Note, edit: Screened, said_at: datetime | None = None) -> Stated:
    """Returns an update with its facts. It is read after the same message as its note, so a "she" means the same."""
    require_screened(edit)
    origin = note.origin._replace(said_at=said_at.isoformat()) if said_at else note.origin
    setting = _setting(origin, from_ms(node.store.now_ms()), [])
    if before := antecedents.said_before(node, note):
        setting = before.given_to(setting, note.said_ms)
    message = next(node.device.extractor.parse([(edit.registers[TEXT], setting)]))
    found = node.device.extractor.stated(message, setting)
    stated, _ = _stated(node, seal(edit._replace(origin=origin)), message, setting, before, found, [])
    return stated._replace(edit=seal(stated.edit._replace(origin=edit.origin)))


def keeping_dates(note: Note, stated: Stated, since_ms: int | None = None) -> Stated:
    """Gives the facts that an update leaves alone their old dates. Those that it changes hold from `since_ms`."""
    text = stated.edit.registers.get(TEXT, "")
    olds = {(old.gist, note.text[old.start : old.end]): old for old in text_facts(note)}
    gists = {gist for gist, _ in olds}

    def dated(fact: Assertion) -> Assertion:
        if old := olds.get((fact.gist, text[fact.start : fact.end])):
            return fact._replace(dated=old.dated, from_ms=old.from_ms, to_ms=old.to_ms)
        is_news = since_ms and fact.from_ms is None and fact.gist not in gists and fact.tense == Tense.CURRENT
        return fact._replace(dated=True, from_ms=since_ms) if is_news else fact

    def redated(edit: Screened) -> Screened:
        return edit.reshaped(edit._replace(facts=tuple(map(dated, edit.facts))))

    return Stated(redated(stated.edit), stated.loan and stated.loan._replace(edit=redated(stated.loan.edit)))


def _stated(
    node: Node,
    edit: Screened,
    message: Parsed,
    setting: Setting,
    before: Antecedent | None,
    found: list[Statement],
    batch: list[Edit],
) -> tuple[Stated, list[Lender]]:
    """Returns the edit with these statements as its facts, and the notes from which they borrow."""
    require_screened(edit)
    found = found[: FACTS_MAX_PER_OP - len(edit.facts)]
    facts = [_assertion(dates.placed(node, edit, said, batch), edit.origin, setting.said_at) for said in found]
    borrowed = _borrowed_words(node.device.extractor, message, setting, found) if before else []
    if not before or not any(borrowed):
        return Stated(seal(edit._replace(facts=(*edit.facts, *facts)))), []
    own, lent = loans.divided(facts, list(map(bool, borrowed)))
    lenders = loans.lenders_of(set[str]().union(*borrowed), before.lenders)
    loan = Loan(seal(Edit({}, facts=tuple(lent))), tuple(lender.note for lender in lenders))
    return Stated(seal(edit._replace(facts=(*edit.facts, *own))), loan), lenders


def _borrowed_words(
    extractor: "Extractor", message: Parsed, setting: Setting, found: Sequence[Statement]
) -> list[set[str]]:
    """Returns the words that each statement has from the message before, or an empty list if none has any."""
    if all(_is_spelled_out(said, message.text, setting.speaker, extractor.is_declared) for said in found):
        return []  # As with most messages.
    lendable = loans.words_of(setting.earlier) - loans.words_in(f"{setting.speaker} {setting.listener or ''}")
    borrowed = []
    for said in found:
        attribute = "" if extractor.is_declared(said.relation) else said.relation
        borrowed.append(lendable & loans.words_in(f"{said.subject} {attribute} {said.value}"))
    if any(borrowed):
        own = loans.words_in(message.text)
        borrowed = [words - own for words in borrowed]
    if not any(borrowed):
        return []
    # "My mum" is "sam's mother" in both messages, and neither has the word from the other.
    unaided = {said[:4] for said in extractor.stated(message, setting._replace(earlier=()))}
    return [set() if said[:4] in unaided else words for said, words in zip(found, borrowed, strict=True)]


def _is_spelled_out(said: Statement, text: str, speaker: str, is_declared: Callable[[str], bool]) -> bool:
    """Whether all of a statement's words are plainly in the text. It is quick, and may say no where they are."""
    spaced = f" {text[slice(*said.span)].lower()} "
    has_subject = said.subject == speaker or f" {said.subject.lower()} " in spaced
    return has_subject and f" {said.value.lower()} " in spaced and is_declared(said.relation)


def _setting(origin: Origin, now: datetime, speakers: list[str]) -> Setting:
    speaker = speaker_of(origin)
    others = [other for other in speakers if other != speaker]
    listener = others[0] if len(others) == 1 else Owner.of(origin).name if origin.role and not others else None
    said_at = datetime.fromisoformat(origin.said_at) if origin.said_at else now
    return Setting(speaker, origin.role or DEFAULT_ROLE, said_at, listener)


def _assertion(said: Statement, origin: Origin, said_at: datetime) -> Assertion:
    since = said.valid_from
    # "Today" is no earlier than this morning's note.
    if since and said.tense == "current" and since.date() == said_at.date():
        since = None
    return Assertion(
        said.subject,
        said.relation,
        said.value,
        *said.span,
        percent=round(said.confidence * 100),
        single=said.single,
        negated=said.negated,
        dated=since is not None or origin.said_at is not None,
        tense=TENSES[said.tense],
        source=Source.TEXT,
        from_ms=to_ms(since) if since else None,
        to_ms=to_ms(said.valid_to) if said.valid_to else None,
        restates=said.restates,
    )
