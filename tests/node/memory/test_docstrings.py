"""Every public method of `Memory` is fully documented, and its example is true."""

import doctest
import inspect
import re
from pathlib import Path

import pytest
from python_reference import PAGE, Docstring, parameters, public_methods, reference

import mnemule
from mnemule import Memory, verify_proof

METHODS = public_methods()


def gaps(name, method):
    """Yields what a method's docstring lacks."""
    doc = Docstring.of(method)
    described = {each for names in doc.arguments for each in names.split(", ")}
    yield from sorted(described ^ {each.name for each in parameters(method)})
    if not doc.summary.endswith("."):
        yield "summary"
    has_result = inspect.signature(method).return_annotation is not None
    if has_result and not doc.returns and "returns " not in doc.summary.lower():
        yield "result"
    errors = re.findall(r"\w+Error", doc.raises)
    if not errors or not set(errors) <= set(mnemule.__all__):
        yield "errors"
    if ("Memory(" if name == "__init__" else f".{name}(") not in doc.example:
        yield "example"


def test_no_method_is_overlooked():
    assert METHODS.keys() == {"__init__", *(name for name in dir(Memory) if not name.startswith("_"))}


@pytest.mark.parametrize("name", METHODS)
def test_arguments_result_errors_and_an_example_are_given(name):
    assert list(gaps(name, METHODS[name])) == []


def test_each_gap_is_noticed():
    def weigh(self, note, unit) -> int:
        """Weighs a note

        Args:
            note, scale: What and how.
        Raises: WeightError if it is heavy.
        """

    assert list(gaps("weigh", weigh)) == ["scale", "unit", "summary", "result", "errors", "example"]


@pytest.mark.parametrize("name", METHODS)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Memory("ridge", name="ridge") as memory:
        note_id = memory.add("I live in Ghent.", user_id="ines")["results"][0]["id"]
        names = {"memory": memory, "note_id": note_id, "Memory": Memory, "Path": Path, "verify_proof": verify_proof}
        example = doctest.DocTestParser().get_doctest(METHODS[name].__doc__, names, name, None, 0)
        outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted
    assert not outcome.failed


def test_the_reference_says_change_and_erasure_as_the_manual_does():
    prose = reference().partition("## Results")[0]
    assert re.findall(r"\b(?:op|pill)s?\b", prose) == []


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: uv run python tests/support/python_reference.py"
