"""Clauses that are worded as facts and are not meant so: those set in a game or a dream, and those taken back."""

from mnemule.trace.extract.clauses import Clause, Sentence
from mnemule.trace.extract.words import Word

# "In my little sister's school play" has its noun this far from its preposition.
SETTING_MAX_WORDS = 5


def doubt_make_believe(sentence: Sentence) -> None:
    """Marks the clauses that are set in a story or a game. A setting that opens the sentence reaches to a "but"."""
    is_within = False
    for clause in sentence.clauses:
        if clause.start and "<contrast>" in sentence.words[clause.start - 1].tags:
            is_within = False
        setting = _setting_in(sentence.words, clause)
        is_within |= setting == clause.start
        if is_within or setting is not None:
            clause.doubted, clause.doubted_from = True, None


def _setting_in(words: list[Word], clause: Clause) -> int | None:
    """Returns where a phrase such as "in the school play" or "on paper" starts, if the clause has one."""
    for position in range(clause.start + 1, clause.end):
        if "<make_believe>" not in words[position].tags or words[position + 1].content:
            continue
        for start in range(position - 1, max(position - SETTING_MAX_WORDS, clause.start - 1), -1):
            if words[start].key in ("in", "on") or (words[start].key == "for" and start == clause.start):
                # One may work "in film", and that is no story. "In Minecraft" and "on paper" need no article.
                is_bare = start == position - 1
                return start if not is_bare or "<other_world>" in words[position].tags else None
            if "<preposition>" in words[start].tags:
                break
    return None
