import pytest

ASKED = "2026-12-01"


class Log:
    """A store whose entries are written as lines of "month-day text" or "month-day @site text", all in 2026."""

    def __init__(self, memory):
        self.memory = memory

    def write(self, lines, **options):
        for line in lines.strip().splitlines():
            day, text = line.strip().split(" ", 1)
            site, text = text[1:].split(" ", 1) if text.startswith("@") else (None, text)
            metadata = {"site": site} if site else options.get("metadata")
            self.memory.add(text, user_id="u", timestamp=f"2026-{day}", infer=False, **options | {"metadata": metadata})
        return self

    def ask(self, question, **options):
        return self.memory.ask(question, **{"user_id": "u", "reference_date": ASKED} | options)

    def answer(self, question, **options):
        return self.ask(question, **options)["answer"]

    def cited(self, question, **options):
        return [note["memory"] for note in self.ask(question, **options)["notes"]]


@pytest.fixture
def log(node):
    return Log(node("a", durability="normal"))


@pytest.fixture
def log_with_a_model(node, minilm):
    return Log(node("a", encoder="minilm", durability="normal"))
