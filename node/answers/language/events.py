"""The few kinds of event into which the entries of a log are sorted."""

from enum import Enum


class Event(Enum):
    FAULT = "fault"  # The thing has stopped doing its job.
    STILL_DOWN = "still_down"
    MENDED = "mended"
    WORKING = "working"
    DEFECT = "defect"  # Something is wrong with it, but it may still work.
    REMEDY = "remedy"  # Work that mends it, if it was down.
    SERVICE = "service"
    PART = "part"  # A part was replaced.
    FALSE_ALARM = "false_alarm"


STATES = frozenset({Event.FAULT, Event.STILL_DOWN, Event.MENDED, Event.WORKING})
WORK = frozenset({Event.SERVICE, Event.PART, Event.REMEDY})

# The classes of the vocabulary whose words tell of work, with the events that each gives.
EVENTS_OF_WORK = {
    "service": [Event.SERVICE],
    "upkeep": [Event.SERVICE],
    "part": [Event.PART, Event.REMEDY],
    "new": [Event.PART],
    "remedy": [Event.REMEDY],
}
EVENT_CLASSES = (
    *("fault", "ailment", "still_down", "mended", "back", "working", "fine", "defect", "false_alarm", "refusal"),
    *EVENTS_OF_WORK,
)
