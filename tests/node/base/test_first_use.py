"""Names that are imported at their first use behave as any other name does."""

import importlib
import pkgutil
import re
from pathlib import Path

import click
import pytest
from helpers import invoke

import mnemule
from mnemule import node
from mnemule.node.cli import commands, short_runs

PACKAGES = [f"mnemule.node.{each.name}" for each in pkgutil.iter_modules(node.__path__) if each.ispkg]
AREAS = {area.__name__: area for area in map(importlib.import_module, PACKAGES) if "__getattr__" in vars(area)}


@pytest.mark.parametrize("package", [mnemule, *AREAS.values()], ids=lambda package: package.__name__)
def test_each_listed_name_can_be_had_and_no_other(package):
    for name in package.__all__:
        assert getattr(package, name).__name__.endswith(name)
    with pytest.raises(AttributeError, match="has no attribute 'nothing'"):
        _ = package.nothing


def test_each_module_that_is_reached_through_its_area_is_listed_there():
    """Otherwise a call would work only if something else had imported the module, as another test may have."""
    reached = set()
    for path in Path(node.__path__[0]).rglob("*.py"):
        source = path.read_text("utf-8")
        for names in re.findall(r"(?m)^from mnemule\.node import (.*)", source):
            areas = "|".join(names.split(", "))
            reached.update(re.findall(rf"(?<![\w.])({areas})\.(\w+)\.\w", source))
    assert ("admin", "backups") in reached
    assert [(area, name) for area, name in reached if name not in AREAS[f"mnemule.node.{area}"].__all__] == []


def test_the_public_names_are_offered_for_completion():
    assert set(dir(mnemule)) >= set(mnemule.__all__)


def test_each_command_is_listed_under_its_own_name():
    group = commands.LazyGroup()
    assert [group.get_command(click.Context(group), name).name for name in commands.OWN] == list(commands.OWN)
    assert commands.OWN.keys() >= short_runs.SHORT_COMMANDS


def test_a_mistyped_command_gets_a_suggestion():
    assert "'search'" in invoke("serch", code=2).stderr
