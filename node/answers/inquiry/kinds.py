"""Decides which kind of question its cues make, and about what matter."""

from mnemule.node.answers.inquiry.cues import WORK, Cues, Matter
from mnemule.node.answers.language.periods import ALL_DAYS
from mnemule.node.results.answers import Kind

_LOOKUP: tuple[Kind, Matter] = ("lookup", Matter.OWN_WORDS)


def kind_and_matter(cues: Cues) -> tuple[Kind, Matter]:
    """Returns what a question asks. The first test that fits decides."""
    if cues.has("ask:habit", "ask:future") and not cues.is_of_the_past:
        return _LOOKUP
    if _asks_for_a_count(cues):
        return "count", _counted(cues)
    if cues.has("ask:when", "ask:who") and not cues.has("ask:status"):
        return _when_or_who(cues)
    if cues.has("ask:duration") and cues.event == Matter.FAILURE:
        return _order(cues), Matter.FAILURE
    if cues.has("ask:news") and cues.event is None:
        return _order(cues) if cues.is_ordered else "list", Matter.MENTION
    if _asks_for_a_reading(cues):
        return "first" if cues.has("ask:first") else "current", Matter.READING
    if _asks_for_a_list(cues):
        return "list", _listed(cues)
    if _asks_for_a_state(cues):
        return "current", Matter.STATE
    return _LOOKUP if cues.has("ask:count") else _otherwise(cues)


def _order(cues: Cues) -> Kind:
    return "first" if cues.has("ask:first") else "last"


def _asks_for_a_count(cues: Cues) -> bool:
    if cues.has("ask:times"):
        return True
    # "How many hours?" asks for a reading.
    if not cues.has("ask:count") or (cues.named_quantity and not cues.has("ask:note", "ask:occurrence")):
        return False
    if cues.event or cues.has("ask:note", "ask:mention", "defect", "check", "remedy", "upkeep"):
        return True
    # "How many baths has Rex had this year?", but not "How many cats have we got?"
    is_of_events = cues.has("ask:past") and (cues.has("ask:perfect") or cues.has_a_name)
    return is_of_events or (cues.period != ALL_DAYS and (cues.has("ask:occurrence") or cues.has_a_name))


def _counted(cues: Cues) -> Matter:
    has_a_verb = any(word.is_past and word.is_a("check", "remedy", "upkeep") for word in cues.words)
    if cues.has("ask:mention") or (cues.has("ask:note") and cues.event is None and not has_a_verb):
        return Matter.MENTION
    is_of_things = cues.is_of_the_present and not cues.has("ask:times", "ask:occurrence")
    if cues.event in (Matter.FAILURE, Matter.STATE) and is_of_things:
        return Matter.STATE  # "How many pumps are down?"
    return Matter.OWN_WORDS if cues.event in (None, Matter.STATE) else cues.event


def _when_or_who(cues: Cues) -> tuple[Kind, Matter]:
    event = cues.event
    is_of_an_entry = not cues.is_of_the_present and (event or cues.has_a_name or cues.has("ask:how_long_ago"))
    if not (cues.is_ordered or is_of_an_entry) or (cues.has("ask:who") and event == Matter.STATE):
        return _LOOKUP
    if cues.has("ask:mention"):
        return _order(cues), Matter.MENTION
    if event is None and cues.has_a_name and (cues.has("ask:reading") or cues.named_quantity):
        return _order(cues), Matter.READING
    if event is None and cues.has("ask:put") and cues.has("ask:now"):
        return _order(cues), Matter.PART  # "Who put in the current battery?"
    return _order(cues), event or Matter.OWN_WORDS


def _asks_for_a_reading(cues: Cues) -> bool:
    if cues.event in (*WORK, Matter.FAILURE) or cues.has("ask:why"):
        return False
    if cues.words and cues.words[0].is_a("ask:yes_no") and not cues.has("ask:request"):
        return False
    return bool(cues.named_quantity) or (cues.has_a_name and cues.has("ask:reading", "ask:amount", "ask:count"))


def _asks_for_a_list(cues: Cues) -> bool:
    if cues.is_ordered or cues.has("ask:why"):
        return False
    if cues.has_a_name:
        return cues.has("ask:list") or (cues.event == Matter.PART and cues.has("ask:parts"))
    if cues.event == Matter.PART and not cues.has("part"):  # "What are the new shoes for?"
        return False
    if cues.event in (Matter.FAILURE, *WORK):
        is_of_things = cues.has("ask:which", "ask:what") and not cues.has("person")
        return is_of_things or cues.has("ask:list", "ask:open")
    return cues.event == Matter.STATE and cues.has("ask:which", "ask:list") and cues.has("working")


def _listed(cues: Cues) -> Matter:
    is_of_a_period = cues.period != ALL_DAYS and not cues.is_of_the_present
    is_of_events = is_of_a_period or cues.has("ask:past", "ask:occurrence") or cues.has_a_name
    if cues.event == Matter.FAILURE and not is_of_events:
        return Matter.STATE  # "What is broken?", unlike "What broke?"
    return cues.event or Matter.OWN_WORDS


def _asks_for_a_state(cues: Cues) -> bool:
    if cues.event not in (Matter.STATE, Matter.FAILURE, Matter.REPAIR):
        return False
    if cues.has("ask:status", "ask:now"):
        return True
    if cues.is_ordered or (cues.has("ask:what", "ask:why", "ask:which") and not cues.has_a_name):
        return False
    if cues.event == Matter.REPAIR:  # "Is it fixed?", "Has it been fixed?"
        return not cues.has("ask:past") or (cues.has("ask:perfect") and cues.period == ALL_DAYS)
    is_of_a_day = cues.period.first == cues.period.last
    return cues.event == Matter.STATE or is_of_a_day or not cues.is_of_the_past


def _otherwise(cues: Cues) -> tuple[Kind, Matter]:
    event = cues.event
    is_yes_or_no = cues.has("ask:yes_no") and not cues.has("ask:what", "ask:which", "ask:why", "ask:request")
    if cues.has_a_name and event is None and not cues.is_of_the_past and not cues.has("ask:why", "ask:first"):
        # "Is room 4 booked?", or "What is the SCC of cow 7?"
        return "current", Matter.OWN_WORDS if is_yes_or_no else Matter.READING
    if cues.is_ordered and (event or cues.has_a_name or (cues.has("ask:last") and cues.is_of_the_past)):
        return _order(cues), event or Matter.OWN_WORDS
    if cues.is_of_the_past and (cues.has_a_name or (event and is_yes_or_no)):
        return "last", event or Matter.OWN_WORDS
    return _LOOKUP
