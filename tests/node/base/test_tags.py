import pytest

from mnemule.node.base.tags import same_tag, split_tags


@pytest.mark.parametrize(
    "text",
    [
        "pumps, urgent",
        "pumps;urgent;",
        "#pumps #urgent",
        "#pumps, #urgent",
        '["pumps", "#urgent"]',
        "['pumps', 'urgent']",
        "[pumps, urgent]",
        "[[pumps]], #[[urgent]]",
        "[[pumps]] [[urgent]]",
    ],
)
def test_spellings_of_two_tags(text):
    assert split_tags(text) == ["pumps", "urgent"]


@pytest.mark.parametrize("tag", ["pump house", "C#", "Bay #3", "#12", "site/north"])
def test_one_tag_stays_whole(tag):
    assert split_tags(tag) == [tag]


def test_case_and_hash_do_not_tell_tags_apart():
    assert same_tag("#Urgent", "urgent")
    assert not same_tag("C#", "C")
