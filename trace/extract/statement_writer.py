"""From a matched frame to statements: naming the relation, polarity and opposites."""

from itertools import takewhile

from mnemule.trace.extract.clauses import Clause
from mnemule.trace.extract.completer import Completer
from mnemule.trace.extract.dates import Window
from mnemule.trace.extract.frame_fit import Match
from mnemule.trace.extract.frames import Element
from mnemule.trace.extract.measures import Value
from mnemule.trace.extract.pack_files import Relation
from mnemule.trace.extract.recorder import ATTRIBUTE, INFERRED_CONFIDENCE, ending
from mnemule.trace.extract.statements import Statement
from mnemule.trace.extract.subjects import Subject, link_of, whole_name
from mnemule.trace.extract.validity import Timing
from mnemule.trace.extract.words import Word, standard

STATED_CONFIDENCE = 0.9

_ONE_AT_A_TIME = frozenset({"status", "stock", "age", "due"})
_WHEREABOUTS = frozenset({"lives_in", "located_in"})
_PASTIMES = frozenset({"plays", "uses", "speaks"})


class StatementWriter(Completer):
    """Writes the statements of one sentence."""

    def state(self, subject: Subject | None, match: Match, clause: Clause, when: Timing) -> bool:
        """Adds the statements of a match. Returns whether it made sense, though it may still have stated nothing."""
        span = self._place.span(self._sentence.clause_at(match.start), self._sentence.clause_at(match.end - 1))
        confidence = STATED_CONFIDENCE if match.subject else INFERRED_CONFIDENCE
        understood = False
        is_relative = bool(clause.when and not clause.when.has_year)
        restates = not (when.changes or clause.turned or clause.repairs or clause.excludes)
        manner = when.tense, when.valid_from, when.valid_to, confidence, when.begun_by, when.or_from
        swapped = self._relation_swapped(subject, match)
        for slot, value in match.values:
            draft = Statement(
                "", swapped or slot.relation, value.text, span, True, slot.ends, *manner, is_relative, restates
            )
            if slot.relation in ("correction", "retraction"):
                understood |= self._correct(draft, clause)
            elif subject and (named := self._name(draft, subject, value, match)):
                understood = True
                named = named._replace(single=False) if self._joins_others(named, clause, match, when) else named
                self._polarise(named, slot, value, clause)
        if understood and subject and subject.kind == "thing":
            self._discourse.note_thing(subject)
        return understood

    def _joins_others(self, draft: Statement, clause: Clause, match: Match, when: Timing) -> bool:
        """Whether the value comes beside those that hold, though its relation has only one as a rule."""
        joint = self._sentence.words[clause.start - 1]
        follows_an_and = clause.start > 0 and joint.role == "join" and joint.key != ","
        if not clause.adds and not follows_an_and:
            return False
        # Nothing has two states or two readings at once, and what has moved has left its old place.
        is_reading = draft.relation not in self._discourse.relations and any(map(str.isdigit, draft.value))
        moves = when.changes and all("<placing>" not in word.tags for word in match.words)
        if is_reading or draft.relation in _ONE_AT_A_TIME or (moves and draft.relation in _WHEREABOUTS):
            return False
        last = next(iter(self._discourse.recent()), None)
        if last is None or last.relation != draft.relation:
            return clause.adds
        if last.subject != draft.subject:
            # In "pump 3 is in bay 2, and pump 4 is also in bay 2" there are two pumps, not two bays.
            return clause.adds and last.value != draft.value
        # "The fuses are in bin C4 and in the van."
        in_sentence = not self._discourse.is_from_before(last) and self._place.holds(last)
        return clause.adds or (draft.restates and in_sentence and last.tense == "current")

    def event(self, subject: Subject, phrase: str, clause: Clause, window: Window) -> None:
        span = self._place.span(clause, clause)
        happened = Statement(whole_name(subject), "event", phrase, span, False, False, "past", *window)
        self._add(happened._replace(begun_by=window.end))

    def _name(self, draft: Statement, subject: Subject, value: Value, match: Match) -> Statement | None:
        """Fills in a draft's subject, and its relation or value where the frame leaves those open."""
        relation = draft.relation
        draft = draft._replace(subject=whole_name(subject))
        if relation == "setting":
            nouns = (word for word in match.words if word.content and "<verb>" not in word.tags)
            attribute = subject.attribute or tuple(word for word in nouns if "<attribute>" in word.tags)
            return self._setting(draft, subject._replace(attribute=attribute), value)
        if relation == "located_in" and self._is_not_kept_anywhere(subject, match):
            return None  # "Tyre pressure on van 2" says whose it is.
        if relation == "link":
            return draft._replace(relation=next(filter(None, map(link_of, match.words)), "knows"))
        if relation in ("place", "post"):
            return self._whereabouts(draft, self._sentence.clause_at(match.start))
        if relation == "successor":
            return self._successor(draft, value, match)
        if relation == "called":
            pet = next((old for old in self._discourse.recent()[:2] if old.relation == "has_pet"), None)
            return pet and draft._replace(subject=f"{pet.subject}'s {pet.value.lower()}", relation="name")
        if relation == "favourite":
            before = self._sentence.words[match.start : value.start]
            unmatched = (word for word in before if word not in match.words)
            kinds = [word for word in unmatched if word.content and "<praise>" not in word.tags]
            sort = kinds[0].key if len(kinds) == 1 and "<vague>" not in kinds[0].tags else ""
            if sort and not self._sentence.clause_at(match.start).negated and draft.tense == "current":
                self._add(draft._replace(relation=f"favourite_{sort.replace(' ', '_')}"))
            return draft._replace(relation="likes")
        if value.kind == "when":
            tense = "current" if draft.tense == "planned" else draft.tense
            draft = draft._replace(tense=tense, valid_from=None, begun_by=None)
        if subject.kind == "thing":
            draft = draft._replace(subject=self._known_as(draft.subject))
        if relation == "runs" and " " in value.text and value.text[-1].isdigit():  # "Postgres 15.4"
            program, _, version = value.text.rpartition(" ")
            self._add(draft._replace(relation=f"{program.lower().replace(' ', '_')}_version", value=version))
            return draft._replace(value=program)
        if relation == "likes" and any("prefer" in word.tags for word in match.words) and value.text.istitle():
            # "Call me Jim." "Actually, I prefer James."
            return (
                draft._replace(relation="name")
                if any(old.relation == "name" for old in self._discourse.recent()[:1])
                else draft
            )
        if relation == "allergic_to" and value.kind == "nothing":
            avoided = self._avoided(self._sentence.clause_at(match.start))
            return draft._replace(value=avoided) if avoided else None
        if relation == "has_pet" and value.kind == "name":
            return self._pet_named(draft)
        return self._refer_back(draft, match) if value.kind == "back" else draft

    def _is_not_kept_anywhere(self, subject: Subject, match: Match) -> bool:
        """Whether a subject is a quality, some work or a fault, which is "on pump 3" without being kept there."""
        named = list(takewhile(lambda word: word.content, self._sentence.words[match.start + 1 : match.end]))
        head = named[-1] if named else self._sentence.words[match.start]
        is_an_object_too = "<object>" in head.tags and any("<verb>" in word.tags for word in match.words)
        return "<chore>" in head.tags or _is_only_a_job(head) or (_is_quality(subject) and not is_an_object_too)

    def _setting(self, draft: Statement, subject: Subject, value: Value) -> Statement | None:
        """Names a thing's attribute: by the text, else by the message before, else by what its value measures."""
        measured = value.kind if value.kind not in ("number", "word", "class", "label", "name") else ""
        parts = [word for word in subject.attribute if "<time>" not in word.tags or "<noun>" in word.tags]
        named = any("<attribute>" in word.tags for word in parts)
        if measured == "status" and not named:
            return draft._replace(subject=self._known_as(whole_name(subject)), relation="status")
        name = self._known_as(subject.name)
        keys = [standard(word).replace(" ", "_").replace("-", "_") for word in parts]
        is_plain_word = value.kind == "word" and value.text.islower()
        if is_plain_word and parts and "<attribute>" not in parts[0].tags | parts[-1].tags:
            return None
        for old in self._discourse.recent():
            if old.subject.lower() == name.lower() and old.relation not in ("located_in", "status", "date"):
                same_attribute = set(keys) <= set(old.relation.split("_")) or old.relation in (measured, "value")
                comparable = (named and keys[-1] in old.relation) or _unit(old.value) == _unit(value.text)
                if same_attribute and comparable and old.relation not in ("works_at", "role", "lives_in"):
                    unit = _unit(old.value) if value.kind == "number" and " " in old.value else ""
                    return draft._replace(subject=name, relation=old.relation, value=f"{value.text} {unit}".strip())
        if measured == "weight" and not keys and self._is_a_strength(value):
            return None
        if (not named and (measured or not keys)) or (keys and keys[-1] == "press"):
            keys = [key for key in keys if key != "press"]
            keys.append(measured or "value")
        return draft._replace(subject=name, relation="_".join(keys))

    def _is_a_strength(self, value: Value) -> bool:
        """Whether a weight is part of a name, as in "Paracetamol 500mg stock 320"."""
        return self._sentence.words[value.end].content and "<attribute>" in self._sentence.words[value.end].tags

    def _known_as(self, name: str) -> str:
        """Returns the longer name that a thing had a moment ago, such as "vaccine fridge" for "fridge"."""
        ending = " " + name.lower()
        return next((old.subject for old in self._discourse.recent() if old.subject.lower().endswith(ending)), name)

    def _polarise(self, draft: Statement, slot: Element, value: Value, clause: Clause) -> None:
        relation = self._discourse.relations.get(draft.relation, ATTRIBUTE)
        item = self._sentence.clause_at(value.start) if value.end > value.start else clause
        denied = clause.negated or (item.negated and item.start != clause.start)
        if slot.ends:
            if not denied and (draft.tense == "current" or draft.valid_from) and draft.tense != "past":
                # "I left Nice" ends whatever Nice was to me.
                old = next((old for old in self._discourse.recent() if _is_short_for(draft, old)), draft)
                self._add(draft._replace(relation=old.relation, value=old.value))
        elif denied:
            if draft.tense == "current" or (draft.tense == "past" and relation.single and not clause.when):
                self._add(draft._replace(negated=True, tense="current"))
                if relation.denial and not clause.ceased and draft.value:
                    self._add(draft._replace(relation=relation.denial))
        elif draft.value:
            if value.former and not relation.single:
                return  # "My old dog" may be aged or gone.
            ended = value.former or (draft.tense == "past" and clause.ceased)
            if not ended and draft.tense != "current" and (relation.opposite or draft.relation in ("age", "name")):
                return  # "I loved it", "you'll love it" and "I was ten" are about an occasion.
            if not ended and draft.tense == "past" and self._is_an_outing(draft, value, clause):
                return
            if ended or (draft.tense == "past" and clause.when and clause.when.edge == "until"):
                self._add(ending(draft, draft.span)._replace(tense="current", valid_from=draft.valid_to))
                draft = draft._replace(tense="past")
            elif relation.opposite and draft.tense == "current" and self._may_reverse(draft, relation, clause):
                self._add(draft._replace(relation=relation.opposite, negated=True))
            self._add(draft)

    def _is_an_outing(self, draft: Statement, value: Value, clause: Clause) -> bool:
        """Whether a past tense tells of one occasion and ends nothing, as "rode the Vespa" and "played chess" do."""
        if clause.formerly or (clause.when and clause.when.edge != "on"):
            return False
        is_definite = "<indefinite>" not in self._sentence.words[value.start - 1].tags
        return draft.relation in _PASTIMES or (draft.relation in ("owns", "has_pet") and is_definite)

    def _may_reverse(self, draft: Statement, relation: Relation, clause: Clause) -> bool:
        """Whether a statement ends its opposite.

        A dislike always ends a like. The reverse needs a sign of change, or every like would bring a denial.
        """
        recent = self._discourse.recent()
        reverses = any(old.relation == relation.opposite and old.value == draft.value for old in recent)
        return not relation.denial or clause.turned or reverses


def _is_only_a_job(word: Word) -> bool:
    return "<job>" in word.tags and word.tags.isdisjoint(("<thing>", "<belonging>"))


def _is_quality(subject: Subject) -> bool:
    head = subject.attribute[-1].tags if subject.attribute else frozenset()
    measured = not head.isdisjoint(("<attribute>", "<unit>", "<measure>"))
    return measured and head.isdisjoint(("<thing>", "<letter>", "<same:located_in>"))


def _is_short_for(draft: Statement, old: Statement) -> bool:
    """Whether a draft's value is the old one or short for it, as "Calder" is for "Calder Ltd"."""
    shortened = old.relation == draft.relation and f" {draft.value.lower()} " in f" {old.value.lower()} "
    return old.subject == draft.subject and (old.value == draft.value or shortened)


def _unit(value: str) -> str:
    return value.lstrip("0123456789.,-+~ ").lower() if any(map(str.isdigit, value[:2])) else value.partition(" ")[0][:1]
