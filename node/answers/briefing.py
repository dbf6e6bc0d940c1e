"""A prompt's context within a budget of tokens: what must never be missed, the answer's evidence, facts, and notes."""

from collections.abc import Iterable, Iterator

from mnemule.node.answers.answers import answer_from_the_log
from mnemule.node.answers.essentials import ALLERGY_WORDS, essentials
from mnemule.node.answers.lines import Lines, opening_of
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.answers.repeats import DistinctNotes, Repeated
from mnemule.node.base.filters import Selection
from mnemule.node.base.times import from_ms
from mnemule.node.base.wording import excerpt
from mnemule.node.core import lookup
from mnemule.node.facts.knowledge import Knowledge
from mnemule.node.results import Item
from mnemule.node.search.context import CLOSING, OPENING, as_data, count_tokens, fenced
from mnemule.node.search.hits import Search

CONSIDERED_MAX_NOTES = 200
EVIDENCE_MAX_NOTES = 20
# Each is a share of what the sections before it have left.
SCRATCHPAD_BUDGET_SHARE = 0.5
ESSENTIALS_BUDGET_SHARE = 0.75
EVIDENCE_BUDGET_SHARE = 0.6
FACTS_BUDGET_SHARE = 0.4
NOTE_BUDGET_SHARE = 0.25
LINE_MIN_TOKENS = 24
MORE = "More…\n"


def scratchpad_budget(budget: int) -> int:
    return int((budget - count_tokens(f"{OPENING}\nScratchpad:\n{CLOSING}")) * SCRATCHPAD_BUDGET_SHARE)


def compose(search: Search, selection: Selection, budget: int, scratchpad: list[str]) -> str:
    """Returns the context for a search as fenced text. A note stands in the first section that has room for it."""
    knowledge, query = search.knowledge, search.query
    logbook = Logbook(knowledge.node, knowledge.views, query, selection)
    page = _Page(max(budget - count_tokens(f"{OPENING}\n{CLOSING}"), 0))
    page.add("Scratchpad:", scratchpad, page.left)

    never_missed = essentials(logbook, knowledge)
    asked_at = from_ms(query.now_ms if query.until_ms is None else query.until_ms)
    found = answer_from_the_log(logbook, asked_at)
    evidence = found["notes"][:EVIDENCE_MAX_NOTES] if found else []
    on_top = {line.partition(": ")[2] for line in scratchpad}
    distinct = DistinctNotes(logbook, min(CONSIDERED_MAX_NOTES, page.left // LINE_MIN_TOKENS + 1))
    hits = _one_of_each_error(knowledge, search.items(selection, sifted=distinct.sifted))
    notes = distinct.folded((item for item in hits if item["memory"] not in on_top), search.bears_on)
    lines = Lines(search, selection, [*evidence, *(each.item for each in notes), *never_missed])

    room = int(page.left * ESSENTIALS_BUDGET_SHARE) if evidence or notes else page.left
    tokens = _tokens_of_each(room, len(never_missed))
    page.add("Never to be missed:", (lines.of_note(item, tokens, ALLERGY_WORDS) for item in never_missed), room)
    if found and evidence:
        room = int(page.left * EVIDENCE_BUDGET_SHARE)
        tokens = _tokens_of_each(room, len(evidence))
        summary = f"{excerpt(found['how'])} Found: {excerpt(found['answer'])}"
        cited = [lines.of_note(item, tokens) for item in evidence]
        page.add("Evidence:", [cited[0], summary, *cited[1:]], room, has_more=len(found["notes"]) > len(evidence))
    # With a model, the search gives the nearest notes, however far they are. Those get no second line as facts.
    stating = (each.item for each in notes if each.item["facts"])
    near = [item for item in stating if (bearing := search.bearing(item)).cosine is None or bearing.is_strong]
    page.add("Facts:", lines.of_facts([*evidence, *near]), int(page.left * FACTS_BUDGET_SHARE))

    rest = [each for each in notes if not page.shows(each.item)]
    tokens = min(
        max(_tokens_of_each(page.left, len(rest)), int(budget * NOTE_BUDGET_SHARE)), page.left - LINE_MIN_TOKENS
    )
    page.add("Notes:", (lines.of_note(each.item, tokens) + _times(each) for each in rest), page.left, notes.has_more)
    return fenced(page.text)


class _Page:
    """The sections so far, and how many tokens are left."""

    def __init__(self, budget: int) -> None:
        self.left = budget
        self.text = ""
        self._openings: set[str] = set()

    def add(self, title: str, lines: Iterable[str], budget: int, has_more: bool = False) -> None:
        """Adds a title and the lines that fit a budget. If any is left out, the section ends by saying so."""
        entries = [f"- {as_data(line)}\n" for line in lines]
        costs = list(map(count_tokens, entries))
        left = budget - count_tokens(f"{title}\n")
        kept = []
        ending = MORE if has_more or sum(costs) > left else ""
        left -= count_tokens(ending)
        for entry, cost in zip(entries, costs, strict=True):
            if cost <= left:
                kept.append(entry)
                left -= cost
        if kept:
            section = f"{title}\n{''.join(kept)}{ending}"
            self.text += section
            self.left -= count_tokens(section)
            self._openings.update(entry.partition("] ")[0] for entry in kept)

    def shows(self, item: Item) -> bool:
        """Whether a note has its line already."""
        return f"- {as_data(opening_of(item))}".removesuffix("]") in self._openings


def _tokens_of_each(budget: int, count: int) -> int:
    """Returns how many tokens each of so many notes may have for its text."""
    return max(budget // max(count, 1) - LINE_MIN_TOKENS, LINE_MIN_TOKENS)


def _times(repeated: Repeated) -> str:
    return f" ({repeated.times} times since {repeated.first_day})" if repeated.times > 1 else ""


def _one_of_each_error(knowledge: Knowledge, items: Iterable[Item]) -> Iterator[Item]:
    """Yields the items, but only one episode for each signature, or a loop of errors would fill the prompt."""
    shown: set[str] = set()
    for item in items:
        note = lookup.find(knowledge.views, item["id"], knowledge.sight) if item["role"] == "tool" else None
        event = note.origin.topics[:1] if note else ()
        if shown.isdisjoint(event):
            shown.update(event)
            yield item
