"""Invented texts for a water utility's site: notes, readings, questions, and an agent's faults."""

import random

_THINGS = ("pump", "valve", "generator", "filter", "tank", "meter", "inverter", "chlorinator", "compressor", "radio")
_THINGS_OF_A_KIND = 12
_PLACES = ("bay 1", "bay 2", "bay 5", "the workshop", "the east well", "the store room", "the intake", "the yard")
_PEOPLE = ("Amara", "Ines", "Tomas", "Wanjiru", "Piet", "Noor", "Jonas", "Leila", "Kofi", "Marta")
_PARTS = ("seal", "bearing", "belt", "fuse", "impeller", "gasket", "battery", "hose", "coupling", "float switch")
_SIGNS = ("is leaking", "runs hot", "makes a grinding noise", "tripped twice", "lost pressure", "smells of burning")
_WEATHER = ("heavy rain", "a dust storm", "the night's frost", "a power cut", "the flood", "a week of heat")
_NOTES = (
    "{Thing} {sign} since {weather}, and {person} thinks that it is the {part}.",
    "{person} replaced the {part} of {thing}, which took {number} minutes.",
    "{Thing} is in {place}.",
    "{person} serviced {thing} and found nothing wrong.",
    "{Thing} failed after {weather}.",
    "{Thing} is working again, with a {part} from {place}.",
    "Ordered {number} of the {part} for {thing}; {person} will fetch them from town.",
    "Walked the fence by {place} with {person}. After {weather} there are {number} posts to set straight.",
    "Handover from {person}: {thing} {sign}, so check its {part} every hour. The spare is in {place}. "
    "The road was closed by {weather}, and {number} households have asked when the water will be back.",
)
_QUERIES = ("{thing} {sign}", "{part} for {thing}", "what did {person} do in {place}", "damage from {weather}")
_QUESTIONS = (
    "Where is {thing}?",
    "When was {thing} last serviced?",
    "How many times did {thing} fail?",
    "Who replaced the {part} of {thing}?",
)


class Logbook:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def note(self) -> str:
        return self._filled(self._random.choice(_NOTES))

    def query(self) -> str:
        return self._filled(self._random.choice(_QUERIES))

    def question(self) -> str:
        return self._filled(self._random.choice(_QUESTIONS))

    def reading(self) -> dict[str, str]:
        """Returns a sensor's reading, as a fact that retires the last one."""
        tank, percent = self._random.randint(1, 2), self._random.randint(5, 100)
        return {"subject": f"tank {tank}", "relation": "level", "value": f"{percent} %"}

    def episodes(self) -> list[tuple[str, str]]:
        """Returns the kind and text of an agent's fault, of what it did, and of how that ended."""
        fault = self._filled("TimeoutError: the logger of {thing} did not answer in {number} s")
        return [("error", fault), ("action", "restart the serial bridge"), ("success", "the logger answers")]

    def _filled(self, template: str) -> str:
        choose = self._random.choice
        thing = f"{choose(_THINGS)} {self._random.randint(1, _THINGS_OF_A_KIND)}"
        return template.format(
            thing=thing,
            Thing=thing.capitalize(),
            place=choose(_PLACES),
            person=choose(_PEOPLE),
            part=choose(_PARTS),
            sign=choose(_SIGNS),
            weather=choose(_WEATHER),
            number=self._random.randint(2, 400),
        )
