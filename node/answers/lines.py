"""Words the facts and the notes of a prompt's context as lines."""

import re
import weakref
from collections.abc import Iterator

from mnemule.crdt.assertions import fold
from mnemule.crdt.edits import TEXT
from mnemule.crdt.notes import Note
from mnemule.node.answers.disputes import RIVALS_MAX_SHOWN, Disputes
from mnemule.node.base.filters import Selection
from mnemule.node.base.wording import excerpt
from mnemule.node.core import items as core_items
from mnemule.node.core import lookup
from mnemule.node.results import Fact, Item
from mnemule.node.search.context import count_tokens, end_of_tokens, without_tags
from mnemule.node.search.hits import Search
from mnemule.trace.facts.derivation import Known

DISPUTE_TOKENS_PER_TEXT = 8  # For the words that say whose text it is.
DOUBT_MAX_TOKENS = 48
ORIGIN_MAX_CHARS = 40
_QUERY_WORD = re.compile(r"\w{3,}")


def origin_of(item: Item) -> str:
    """Returns a note's site, or else the name of the node that wrote it."""
    site = (item["metadata"] or {}).get("site")
    return (
        excerpt(site if isinstance(site, str) and site.strip() else item["provenance"]["node"], ORIGIN_MAX_CHARS) or ""
    )


def opening_of(item: Item) -> str:
    """Returns the start of a note's line: its day, where it is from, and its short id."""
    return f"{item['created_at'][:10]} @{origin_of(item)} [{item['id'][:8]}]"


class Lines:
    """The wording of one context, whose notes are `items`."""

    def __init__(self, search: Search, selection: Selection, items: list[Item]) -> None:
        self._knowledge = search.knowledge
        self._plan = search.plan
        self._query = search.query.text
        self._selection = selection
        weak = weakref.proxy(self)  # A cycle would keep all that was read until the next full collection.
        self._disputes = Disputes(self._knowledge, lambda belief: weak._is_admitted(Known.stated(belief)))
        planned = (ground for known in (*self._plan.answers, *self._plan.steps) for ground in known.grounds)
        projects = {item.get("project") for item in items} | {ground.versions[0].origin.project for ground in planned}
        # Side by side, two projects' values for one thing would look like a contradiction.
        self._names_projects = len(projects) > 1
        self._names_circles = len(self._knowledge.views.circles()) > 1

    def of_facts(self, items: list[Item]) -> Iterator[str]:
        """Yields the facts that answer the query, and then those of these notes that still hold."""
        plan, knowledge = self._plan, self._knowledge
        answers = list(filter(self._is_admitted, plan.answers))
        if not plan.question.looks_back:
            answers.reverse()  # If the budget cuts a list, the newest stay.
        if plan.question.asks == "count" and answers:
            facts = list(map(knowledge.show_known, answers))
            yield f"count of {_triple(facts[0], with_value=False)}: {sum(not fact['negated'] for fact in facts)}"
        notes = filter(None, (self._note(item["id"]) for item in items if item.get("facts", True)))
        beliefs = (self._disputes.winner_over(b) or b for note in notes for _, b in knowledge.of_note(note))
        stated = map(Known.stated, dict.fromkeys(filter(knowledge.holds, beliefs)))
        for known in {each.id: each for each in (*filter(self._is_admitted, plan.steps), *answers, *stated)}.values():
            yield self._of_fact(known)

    def _of_fact(self, known: Known) -> str:
        fact = self._knowledge.show_known(known)
        since, until = (time and time[:10] for time in (fact["valid_from"], fact["valid_to"]))
        window = f"{since or '?'} to {until}" if until else f"since {since}"
        dispute = self._disputes.of_fact(known.grounds[0]) if known.rule is None else ""
        if known.rule and any(map(self._disputes.winner_over, known.grounds)):
            dispute = " (rests on a disputed fact)"
        where = self._home(fact) + (f"@{fact['site']} " if fact["site"] else "")
        return f"{where}{_triple(fact)} ({window}) [{fact['note_id'][:8]}]{dispute}{self._doubt(fact)}"

    def _doubt(self, fact: Fact) -> str:
        """Returns a remark that quotes the later note which may undo a fact, or "" if there is none."""
        note = self._note(fact["doubted_by"]) if "doubted_by" in fact else None
        if note is None:
            return ""
        item = core_items.item(self._knowledge.views.log, note)
        if not self._selection.admits(item):
            return " (doubted)"
        text = _excerpt(without_tags(item["memory"]), fact["value"], DOUBT_MAX_TOKENS)
        return f' (doubted: on {item["created_at"][:10]} [{item["id"][:8]}] "{text}")'

    def of_note(self, item: Item, tokens: int, about: str | None = None) -> str:
        """Returns a note's line. A long text is cut to the part that is `about` these words, or else the query."""
        note = self._note(item["id"])
        assert note  # It has just been read, in the same snapshot.
        if (texts := min(len(note.versions[TEXT]), RIVALS_MAX_SHOWN + 1)) > 1:
            tokens = tokens // texts - DISPUTE_TOKENS_PER_TEXT

        def shortened(text: str) -> str:
            # Escaped now, so that the excerpt counts the tokens that this adds.
            return _excerpt(without_tags(text), about or self._query, tokens)

        marks = self._home(item)
        if self._disputes.is_disputed(note):
            marks += "(disputed) "
        elif item.get("superseded") or "replaced_by" in item:
            marks += "(superseded) "
        if speaker := item.get("actor_id") or (item["role"] if item["role"] != "user" else ""):
            marks += f"{speaker}: "
        text = shortened(item["memory"]) + self._disputes.of_text(note, shortened)
        return f"{opening_of(item)} {marks}{text}"

    def _home(self, shown: Fact | Item) -> str:
        """Returns the circle and the project of a fact or a note, where the reader has several."""
        circle = shown.get("circle") if self._names_circles else None
        project = shown.get("project") if self._names_projects else None
        return f"(in {', '.join(filter(None, (circle, project)))}) " if circle or project else ""

    def _note(self, note_id: str) -> Note | None:
        return lookup.find(self._knowledge.views, note_id, self._knowledge.sight)

    def _is_admitted(self, known: Known) -> bool:
        """Whether the filters let through a note that states a fact, or every note that it is derived from."""
        log = self._knowledge.views.log
        notes = map(self._note, self._knowledge.show_known(known)["notes"])
        admitted = (bool(note and self._selection.admits(core_items.item(log, note))) for note in notes)
        return all(admitted) if known.rule else any(admitted)


def _triple(fact: Fact, with_value: bool = True) -> str:
    relation = f"{'NOT ' if fact['negated'] and with_value else ''}{fact['relation']}"
    return f"{fact['subject']} {relation} {fact['value'] if with_value else ''}".strip()


def _excerpt(text: str, query: str, tokens: int) -> str:
    """Returns the stretch of a long note that holds most of the query's words."""
    if len(text) <= tokens or (len(text) < 20 * tokens and count_tokens(text) <= tokens):
        return text
    width = max(3 * tokens, 2)
    stems = {word[:5] for word in _QUERY_WORD.findall(fold(query))}

    def matches(start: int) -> int:
        passage = fold(text[start + width // 8 : start + width * 7 // 8])
        return sum(stem in passage for stem in stems)

    start = max(range(0, len(text), width // 2), key=matches)
    end = end_of_tokens(text, start, max(tokens - 2, 1))
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text.rstrip()) else ''}"
