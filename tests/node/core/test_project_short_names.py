import pytest
from helpers import add, texts

from mnemule import UsageError

WINCH = "example.org/field/winch"


def test_a_detected_name_may_be_shortened(node):
    memory = node("a")
    add(memory.in_project(WINCH), "Rope is 8 mm.")
    add(memory.in_project("Winch"), "Grease it.")
    assert texts(memory.in_project("field/winch")) == texts(memory.in_project(WINCH)) == ["Grease it.", "Rope is 8 mm."]
    assert texts(memory.in_project("inch")) == []
    assert [project["name"] for project in memory.projects(user_id="u")] == [WINCH]


def test_a_name_that_is_short_for_two_is_refused(node):
    memory = node("a")
    for project in (WINCH, "~/code/winch"):
        add(memory.in_project(project), "A note.")
    with pytest.raises(UsageError, match=f"{WINCH}, ~/code/winch"):
        memory.in_project("winch")


def test_a_project_of_that_very_name_comes_first_and_a_chosen_name_has_no_short_form(node):
    memory = node("a")
    for project in ("winch", WINCH, "acme/sales"):
        add(memory.in_project(project), f"In {project}.")
    assert texts(memory.in_project("winch")) == ["In winch."]
    assert texts(memory.in_project("sales")) == []
