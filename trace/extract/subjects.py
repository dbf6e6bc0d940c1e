"""Who or what a phrase names, spelled one way."""

from collections.abc import Sequence
from typing import NamedTuple

from mnemule.trace.extract.pack_files import Pack
from mnemule.trace.extract.words import IDENTIFIERS, OWNER_TAGS, Word, spell, standard

NAME_MAX_WORDS = 4
THING_MAX_WORDS = 6

_ATTRIBUTE_PARTS = frozenset({"<attribute>", "<qualifier>"})
_NOT_PEOPLE = frozenset(
    {"<thing>", "<attribute>", "<place>", "<vague>", "<abstract>", "<language>", "<city>", "<people>", *IDENTIFIERS}
)
_NOT_THINGS = frozenset({"<vague>", "<abstract>", "<link>", "<former>", "<people>", "<fake>"})
_CONCRETE = frozenset({"<thing>", "<belonging>", "<tool>", "<place>", "<pet>", "<code>"})
_BEINGS = frozenset({"<link>", "<pet>"})


class Subject(NamedTuple):
    name: str
    kind: str  # "speaker", "listener", "person" or "thing".
    attribute: tuple[Word, ...] = ()  # "oil interval", in "the oil interval of generator 2".
    concrete: bool = False  # A thing with an identifier, or of a kind that the pack lists.


def link_of(word: Word) -> str:
    """Returns the relation that a word such as "sister" or "boss" stands for."""
    return min(tag[6:-1] for tag in word.tags if tag.startswith("<link:")) if "<link>" in word.tags else ""


class Cast:
    """Resolves phrases, given who speaks. Subclasses say what the pronouns refer to."""

    def __init__(self, speaker: str | None, listener: str | None) -> None:
        self.speaker = Subject(speaker, "speaker") if speaker else None
        self.listener = Subject(listener, "listener") if listener else None

    def third_person(self) -> Subject | None:
        return None

    def topic(self) -> Subject | None:
        return None

    def topic_of_sentence(self) -> Subject | None:
        return None

    def owner(self, words: Sequence[Word], pack: Pack, casual: bool) -> Subject | None:
        """Returns whom a possessive phrase means, such as "my", "her", "Tam's" or "my sister's"."""
        tags = words[-1].tags
        if len(words) > 1:
            return self.person(words[:-1], pack, casual) if "<possessive>" in tags else None
        if "<my>" in tags:
            return self.speaker
        if "<your>" in tags:
            return self.listener
        return self.third_person() if "<their>" in tags else None

    def the_user(self) -> Subject | None:
        """Returns whom a note means by "User", as the memories that a model writes have it."""
        return self.speaker or self.listener

    def person(self, words: Sequence[Word], pack: Pack, casual: bool) -> Subject | None:
        if "<the_user>" in words[-1].tags and (words[0].text.istitle() and all(w.key == "the" for w in words[:-1])):
            return self.the_user()
        if len(words) == 1:
            tags = words[0].tags
            if "<speaker>" in tags:
                return self.speaker
            if "<listener>" in tags:
                return self.listener
            if "<person>" in tags:
                return self.third_person()
        for index, word in enumerate(words):
            if not _BEINGS.isdisjoint(word.tags) and (index == 0 or "<capital>" not in words[index - 1].tags):
                return self._relative(words, index, pack, casual)
        return _named(words, casual)

    def _relative(self, words: Sequence[Word], index: int, pack: Pack, casual: bool) -> Subject | None:
        """Returns the person named by a tie to another: "my little sister", "Tam's boss", "my friend Jo" or "Mum"."""
        before, noun, after = words[:index], words[index], words[index + 1 :]
        if after and "<possessive>" in after[0].tags and len(after) > 1:
            nearer = [place for place, word in enumerate(after) if not _BEINGS.isdisjoint(word.tags)]
            return self._relative(words, index + 1 + nearer[0], pack, casual) if nearer else None
        while before and before[-1].content and "<former>" not in before[-1].tags:
            before = before[:-1]
        if after and "<suffix>" in after[0].tags:
            owner, after = self.owner(after[:1], pack, casual), after[1:]
        elif len(after) > 1 and "<of>" in after[0].tags:
            owner, after = self.person(after[1:], pack, casual), ()
        elif before and not (len(before) == 1 and "<points>" in before[0].tags and "<spouse>" in noun.tags):
            owner = self.owner(before, pack, casual)
        else:
            owner = self.speaker if "<household>" in noun.tags and index == len(before) else None
        if after:
            return _named(after, casual) if owner or not before else None
        tie = standard(noun) if "<same>" in noun.tags else noun.text.lower()
        return owner and Subject(f"{owner.name}'s {tie}", "person")

    def thing(self, words: Sequence[Word], pack: Pack) -> Subject | None:
        """Returns the thing that a phrase names, with its attribute if the phrase names one."""
        first = words[0].tags
        if len(words) == 1 and not first.isdisjoint(("<it>", "<person>", "<them>")):
            return self.topic()
        for index, word in enumerate(words[1:-1], 1):
            if "<possessive>" in word.tags:
                holder = self.person(words[:index], pack, False) or self.thing(words[:index], pack)
                return self._held(holder, words[index + 1 :], pack)
            if "<attribute_of>" in word.tags:
                return self._attribute_of(_bare(words[:index]), words[index + 1 :], pack)
        if not OWNER_TAGS.isdisjoint(first) and "<our>" not in first and len(words) > 1:
            holder = self.topic() if "<its>" in first else None
            return self._held(holder or self.owner(words[:1], pack, False), words[1:], pack)
        return self._unowned(_bare(words), pack) if "<indefinite>" not in first else None

    def _attribute_of(self, attribute: Sequence[Word], holder_words: Sequence[Word], pack: Pack) -> Subject | None:
        holder = self.thing(holder_words, pack)
        if not holder or not _is_phrase(attribute):
            return None
        head = attribute[0 if pack.head_first else -1]
        if "<instrument_panel>" in head.tags and holder.concrete and not holder.attribute:
            return holder  # "The thermometer in fridge 1 shows 6 C" is about the fridge.
        if "<occasion>" in head.tags and holder.concrete:
            return holder._replace(name=whole_name(holder), attribute=(head,))
        if "<attribute>" in head.tags or (holder.concrete and not head.tags.isdisjoint(("<tool>", "<job>"))):
            return holder._replace(name=whole_name(holder), attribute=tuple(attribute), concrete=True)
        if not _CONCRETE.isdisjoint(head.tags) or not IDENTIFIERS.isdisjoint(head.tags):
            if any(not IDENTIFIERS.isdisjoint(word.tags) for word in attribute):
                return self._unowned(attribute, pack)  # "pump 3 on line 2"
            return Subject(f"{whole_name(holder)} {_spell(attribute)}", "thing", concrete=True)
        return None

    def _held(self, holder: Subject | None, words: Sequence[Word], pack: Pack) -> Subject | None:
        words = _bare(words)
        if not holder or not _is_phrase(words):
            return None
        if holder.kind == "thing" or all(not _ATTRIBUTE_PARTS.isdisjoint(word.tags) for word in words):
            return holder._replace(attribute=tuple(words), concrete=True)
        if "<pet>" in words[-1].tags:
            return None  # "I took my dog to the clinic" doesn't say where it is kept.
        thing = self._unowned(words, pack)
        return thing and thing._replace(name=f"{holder.name}'s {thing.name}")

    def _unowned(self, words: Sequence[Word], pack: Pack) -> Subject | None:
        if not _is_phrase(words):
            return None
        if "<heading>" in words[0].tags and (len(words) == 1 or "<number>" in words[1].tags):
            return None  # "Step 2"
        if len(words) == 1 and "<unit:stock>" in words[0].tags and "<thing>" not in words[0].tags:
            return None  # "12 boxes left" doesn't say of what.
        if len(words) == 1 and "<stand_in>" in words[0].tags and (meant := self.topic()):
            return meant
        if (
            len(words) == 1
            and "<qualifier>" in words[0].tags
            and (whole := self.topic_of_sentence())
            and _is_numbered(whole)
        ):
            return whole._replace(attribute=tuple(words))  # "Gen 2 oil 45 psi, coolant 82 C"
        words = [word for word in words if "<numbered>" not in word.tags] or words
        if len(words) > 1 and "<log_label>" in words[0].tags:
            words = words[1:]
        for index, word in enumerate(words):
            if "<code>" in word.tags and not word.key.replace(".", "").isalnum() and "<version>" not in word.tags:
                return Subject(word.text, "thing", tuple(words[index + 1 :]), True)  # "ticket OPS-412" is "OPS-412".
            if "<measure>" in word.tags and index and standard(words[-1]) == "stock":
                return Subject(_spell(words[:-1]), "thing", (words[-1],), True)  # "Paracetamol 500mg stock"
            if not IDENTIFIERS.isdisjoint(word.tags) and (index or "<code>" in word.tags):
                if any(map(_starts_a_predicate, words[index + 1 :])):
                    return None  # "cow 12 lying" is no part of cow 12.
                start = _start_of_name(words, index)
                attribute = (*words[:start], *words[index + 1 :])
                return Subject(_spell(words[start : index + 1]), "thing", attribute, True)
        if not words[0].tags.isdisjoint(("<number>", "<count>", "<measure>")):
            return None
        head = words[0 if pack.head_first else -1]
        if "<attribute>" not in head.tags:
            concrete = any(not _CONCRETE.isdisjoint(word.tags) for word in (words[0], head))
            return Subject(_spell(words), "thing", concrete=concrete)
        cut = len(words)
        name_min_words = int("<thing>" in words[0].tags)
        while cut > name_min_words and not _ATTRIBUTE_PARTS.isdisjoint(words[cut - 1].tags):
            cut -= 1
        if 0 < cut < len(words) - 1 and "<place>" in words[cut].tags:
            cut += 1  # "Server room temp" is the room's.
        things = [index for index, word in enumerate(words[:cut]) if not _CONCRETE.isdisjoint(word.tags)]
        if things and cut < len(words):
            return Subject(_spell(words[:cut]), "thing", tuple(words[cut:]), True)
        if not cut and (topic := self.topic()) and not topic.name.lower().endswith(head.key):
            return topic._replace(attribute=tuple(words))
        if not cut and "<of_the_body>" in head.tags and self.speaker:
            return self.speaker._replace(attribute=tuple(words), concrete=True)  # "Weight 78 kg this morning"
        if cut and standard(head) == "stock":
            return Subject(_spell(words[:-1]), "thing", (head,), True)  # "Insulin stock" is the insulin's.
        # "Session timeout" belongs to nothing in sight, so it is a thing by itself.
        return Subject(_spell(words), "thing", (head,), len(words) > 1 or "<thing>" in head.tags)


def _starts_a_predicate(word: Word) -> bool:
    if not word.tags.isdisjoint(("<number>", "<measure>")):
        return True
    is_verb_form = not word.tags.isdisjoint(("<ing>", "<past>", "<status>", "<state>")) or word.key.endswith("ing")
    return is_verb_form and word.tags.isdisjoint(("<noun>", "<attribute>"))


def _is_numbered(thing: Subject) -> bool:
    return any(map(str.isdigit, thing.name))


def _start_of_name(words: Sequence[Word], identifier: int) -> int:
    """Returns where a numbered name starts. In "oil pressure generator 1", what is measured comes before it."""
    noun = identifier if "<code>" in words[identifier].tags else identifier - 1
    measured = (place for place in range(noun - 1, -1, -1) if "<reading>" in words[place].tags)
    return next(measured, -1) + 1 if "<instrument_panel>" not in words[noun].tags else 0


def whole_name(subject: Subject) -> str:
    """Returns a subject's name with its attribute joined on, for a part such as "bed 4 monitor"."""
    part = _spell([word for word in subject.attribute if "<same:located_in>" not in word.tags])
    return subject.name if subject.name.lower().endswith(part.lower()) else f"{subject.name} {part}"


def _spell(words: Sequence[Word]) -> str:
    """Spells a phrase, without the capital that a common noun has only for coming first."""
    text = spell(words)
    common = words and "<known>" in words[0].tags and "<proper>" not in words[0].tags and words[0].text.istitle()
    is_title = any(word.text.istitle() and word.text[1:] for word in words[1:])
    return text[0].lower() + text[1:] if common and not is_title else text


def _bare(words: Sequence[Word]) -> Sequence[Word]:
    while len(words) > 1 and not words[0].tags.isdisjoint(("<article>", "<our>", "<praise>", "<next>", "all", "both")):
        words = words[1:]
    return words


def _is_phrase(words: Sequence[Word]) -> bool:
    if not 0 < len(words) <= THING_MAX_WORDS:
        return False
    for index, word in enumerate(words):
        numbered = index + 1 < len(words) and "<number>" in words[index + 1].tags and "<noun>" in word.tags
        nominal = "<compounding>" in word.tags and len(words) > 1  # "crash cart"
        if index == 0 and nominal and not _CONCRETE.isdisjoint(words[-1].tags):
            continue  # "fire extinguisher", "sat phone"
        is_barred = not _NOT_THINGS.isdisjoint(word.tags) and "<attribute>" not in word.tags
        is_verb_form = "<past>" in word.tags or (0 < index == len(words) - 1 and "<ing>" in word.tags)
        if not (word.content or numbered or nominal) or is_barred or (is_verb_form and "<noun>" not in word.tags):
            return False
    return words[-1].tags.isdisjoint(("<adjective>", "<next>")) or "<noun>" in words[-1].tags


def _named(words: Sequence[Word], casual: bool) -> Subject | None:
    if len(words) > NAME_MAX_WORDS:
        return None
    for index, word in enumerate(words):
        if not _NOT_PEOPLE.isdisjoint(word.tags) and not (index and "<capital>" in word.tags and word.key.isalpha()):
            return None
        inner = 0 < index < len(words) - 1 and "<name_joint>" in word.tags
        titled = len(words) > 1 and "<title>" in word.tags
        small = casual and len(words) == 1 and not word.tags
        if not ("<capital>" in word.tags or inner or titled or small):
            return None
    if len(words) > 1 and "<title>" in words[-1].tags:
        words = words[:-1]
    return Subject(spell(words), "person")
