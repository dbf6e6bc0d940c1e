"""Reading what a query asks, with the vocabulary that statements are read with."""

import re
from datetime import datetime
from functools import lru_cache

from mnemule.trace.extract.dates import Calendar, When, Window
from mnemule.trace.extract.language import Language
from mnemule.trace.extract.lexicon import CACHE_MAX_WORDS
from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.statements import Asks, Question
from mnemule.trace.extract.subjects import THING_MAX_WORDS, Cast, Subject, link_of, whole_name
from mnemule.trace.extract.words import BREAK, OWNER_TAGS, Word, spell, standard

_FIRST_PERSON = frozenset({"<speaker>", "<my>", "<me>", "<first>"})
# Cues that name a relation only if nothing else does: "where" is located_in, but not in "where do I work".
_WEAK_CUE = "<asks:weak>"
_NOT_RELATIONS = ("weak", "count", "changes", "when", "before", "after", "past")
_NAMES_A_RELATION = ("<link>", "<attribute>", "<favourite>")  # Besides the cues.
_WORD_PART = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?!\d)|\w+")


def read_question(words: list[Word], pack: Pack, speaker: str, now: datetime) -> Question:
    words, when, side = _lift_time(words, pack, now)
    tags = frozenset[str]().union(*(word.tags for word in words))
    asks = _asks(tags, when, side, now)
    pivot = None
    if asks in ("before", "after") and not when:
        at = next(index for index, word in enumerate(words) if f"<asks:{asks}>" in word.tags)
        rest = words[:at][-2:] if pack.order == "verb-last" else words[at + 1 :]
        pivot = spell(word for word in rest if word.content and "<verb>" not in word.tags) or None
        words = [word for word in words if word not in rest or not word.content]
        asks = asks if pivot or asks == "after" else "past"
    # Subjects are dear to find, and of use only with a relation to follow from them.
    may_name_relation = any(_cue(word.tags) for word in words) or not tags.isdisjoint(_NAMES_A_RELATION)
    subjects, relations = _subjects_and_relations(words, pack, speaker) if may_name_relation else ((), ())
    since, until = when.back if when else (None, None)
    if when and (side or when.edge in ("since", "for", "until")):
        if side:
            since, until = (until, None) if side == "after" else (None, since)
        else:
            since, until = (None, until) if when.edge == "until" else (since, None)
    return Question(subjects, relations, asks, pivot, since, until)


def named_period(words: list[Word], language: Language, now: datetime) -> Window | None:
    """Returns the days on which the notes that a query seeks were probably written, if it names any."""
    parts: list[Word] = []
    for word in words:
        if word.key.isalnum() or word.role == "time" or "<count>" in word.tags:
            parts.append(word)
        else:  # A date may hide in a compound or in a set phrase: "mid-August", "log-2024-02-03.txt", "at last week's".
            pieces = _WORD_PART.findall(word.text) or [word.text]
            parts += (part for piece in pieces for part in language.lexicon.entries[piece])
    calendar = Calendar(parts, language.pack, now, loose=True)
    phrases = (calendar.around(index) for index, part in enumerate(parts) if part.may_be_time)
    relative = None
    for first, last, when in filter(None, phrases):
        # In "last Friday, as of 7 May", it is the calendar's date that places the rest.
        if when.has_year or any("<months>" in part.tags for part in parts[first:last]):
            return when.back
        if relative is None and when.edge != "for" and when.back.start <= now:
            relative = when.back
    return relative


def _lift_time(words: list[Word], pack: Pack, now: datetime) -> tuple[list[Word], When | None, str]:
    """Takes the first time phrase out. Returns the other words, the phrase, and any "before" or "after" by it."""
    for index, word in enumerate(words):
        if word.may_be_time and (found := Calendar(words, pack, now).around(index)):
            first, last, when = found
            near = frozenset[str]().union(*(word.tags for word in words[max(first - 1, 0) : last + 1]))
            side = next((name for name in ("before", "after") if f"<asks:{name}>" in near), "")
            return words[:first] + words[last:], when, side
    return words, None, ""


def _asks(tags: frozenset[str], when: When | None, side: str, now: datetime) -> Asks:
    for asks in ("count", "changes", "when"):
        if f"<asks:{asks}>" in tags and not (asks == "changes" and "<asks:when>" in tags):
            return asks
    if side:
        return "before" if side == "before" else "after"
    if not when and ("<asks:before>" in tags or "<asks:after>" in tags):
        return "before" if "<asks:before>" in tags else "after"
    if when and when.back.end <= now:
        return "past"
    return "past" if "<asks:past>" in tags or "<formerly>" in tags else "current"


def _subjects_and_relations(words: list[Word], pack: Pack, speaker: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    cast = Cast(speaker, None)
    subjects: list[str] = []
    links: list[str] = []
    cues: list[str] = []
    weak: list[str] = []
    words = [*(word for word in words if word.role != "filler"), BREAK]
    resume = 0
    for index, word in enumerate(words):
        if link := link_of(word):
            links.append(link)
        elif (cue := _cue(word.tags)) and not _is_an_object(word, words[index - 1]):
            (weak if _WEAK_CUE in word.tags else cues).append(cue)
        if not _FIRST_PERSON.isdisjoint(word.tags) and "<our>" not in word.tags:
            subjects.append(speaker)
        if index >= resume and (found := _subject_at(words, index, pack, cast)):
            subject, resume = found
            attribute = "_".join(standard(part).replace(" ", "_") for part in subject.attribute)
            named = any("<attribute>" in part.tags for part in subject.attribute)
            # "Who works at Bexmoor?" names a value, not a subject.
            is_value = cues and index and "<preposition>" in words[index - 1].tags and not subject.attribute
            if not is_value:
                subjects.append(subject.name if named else whole_name(subject))
            if named and not (len(subject.attribute) == 1 and _cue(subject.attribute[0].tags)):
                cues.insert(0, attribute)
        if "<favourite>" in word.tags and words[index + 1].content:
            cues.insert(0, f"favourite_{words[index + 1].key}")
    if len(links) > 1 and any("<of>" in word.tags for word in words):
        links.reverse()  # "the boss of my sister"
    # With a link in it, "who" asks for the link itself.
    asked = cues[:1] or ([] if links and not any("<asks:located_in>" in word.tags for word in words) else weak[-1:])
    return tuple(dict.fromkeys(subjects)), (*links, *(cue for cue in asked if cue not in links[-1:]))


def _is_an_object(cue: Word, before: Word) -> bool:
    """Whether a cue is only the object of another verb, as "home" is in "when do I call home"."""
    is_another_verb = "<plain>" in before.tags and not before.role and not before.content and not _cue(before.tags)
    return is_another_verb and ("<noun>" in cue.tags or "<verb>" not in cue.tags)


@lru_cache(CACHE_MAX_WORDS)
def _cue(tags: frozenset[str]) -> str:
    """Returns the relation that a word with these tags asks about, or "" if there is none."""
    cues = (tag[6:-1] for tag in tags if tag.startswith("<asks:"))
    return min((cue for cue in cues if cue not in _NOT_RELATIONS), default="")


def _subject_at(words: list[Word], start: int, pack: Pack, cast: Cast) -> tuple[Subject, int] | None:
    """Returns the longest phrase from `start` that names someone or something."""
    first = words[start].tags
    if not words[start].content and OWNER_TAGS.isdisjoint(first):
        return None
    if first.isdisjoint(("<attribute>", "<thing>", "<capital>")) and any(tag.startswith("<asks:") for tag in first):
        return None
    last = start + 1
    while last - start <= THING_MAX_WORDS and (
        words[last].content
        or not words[last].tags.isdisjoint(("<attribute_of>", "<possessive>", "<article>", "<suffix>"))
    ):
        last += 1
    for end in range(last, start, -1):
        phrase = words[start:end]
        head = phrase[-1].tags
        if not phrase[-1].content and "<suffix>" not in head:
            continue
        if end - start > 1 and _cue(head) and head.isdisjoint(("<attribute>", "<link>", "<capital>")):
            continue
        subject = cast.person(phrase, pack, casual=True) or cast.thing(phrase, pack)
        if subject and (subject.kind != "thing" or subject.concrete or not _cue(head)):
            if subject.kind == "person" and "'s " in subject.name and "<capital>" in phrase[0].tags:
                continue  # "Tam's boss" starts from Tam.
            return subject, end
    return None
