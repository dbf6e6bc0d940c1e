"""Users' own packs."""

import re
from datetime import UTC, datetime

import pytest
from helpers import ROOT

from mnemule.crdt.errors import UsageError
from mnemule.trace.extract.extractor import Extractor
from mnemule.trace.extract.pack_files import BUILT_IN, load
from mnemule.trace.extract.statements import Setting

SETTING = Setting("sam", "user", datetime(2026, 3, 12, tzinfo=UTC))
MANUAL = (ROOT / "docs" / "internals" / "extraction.md").read_text(encoding="utf-8")


def test_the_manuals_packs_extend_a_language_and_add_one(tmp_path):
    paths = []
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)):
        paths.append(tmp_path / f"{number}.toml")
        paths[-1].write_text(example, encoding="utf-8")
    extractor = Extractor(paths)
    text = "I'm a cooper. I'm certified for forklifts. Ik woon in Gent."
    assert [found[:3] for found in extractor.statements(text, SETTING)] == [
        ("sam", "role", "cooper"),
        ("sam", "certified_for", "forklifts"),
        ("sam", "lives_in", "Gent"),
    ]
    assert not extractor.is_single("certified_for")
    assert extractor.read_query("What is Tam certified for?", "sam", SETTING.said_at)[0][:2] == (
        ("Tam",),
        ("certified_for",),
    )
    assert Extractor().statements(text, SETTING) == []


def test_the_manual_lists_every_relation():
    shelf = load(BUILT_IN)
    relations = {*shelf.relations, *(link for pack in shelf.packs.values() for link in pack.tables["links"])}
    assert {name for name in relations if f"`{name}`" not in MANUAL} == set()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("language = ", "Invalid value"),
        ("[words]", "must name its language"),
        ('language = "en"\n[wrods]', "'wrods' is not part"),
        ('language = "en"\norder = "any"', "order must be one of"),
        ('language = "en"\n[nouns]\njob = 3', "nouns.job must be of type str"),
        ('language = "en"\n[relations]\nx = { singel = true }', "singel is unknown"),
        ('language = "en"\n[relations]\nx = { value = "nosuch" }\n[frames]\nstates = ["WHO be {x}"]', "nosuch"),
        ('language = "en"\n[calendar]\nmonths = "jan"', "12 months"),
        ('language = "en"\n[verbs]\n"plain / past" = "go"', "doesn't fit its columns"),
        ('language = "en"\n[frames]\nstates = ["WHO fly {wings}"]', "wings is not declared"),
        ('language = "en"\n[frames]\nstates = ["WHO <nosuch> {likes}"]', "no words are in the class"),
        ('language = "en"\n[frames]\nstates = ["adore {likes}"]', "has no subject"),
        ('language = "en"\n[frames]\nstates = ["WHO adore"]', "has no value"),
    ],
)
def test_a_bad_pack_is_refused_by_name(tmp_path, content, cause):
    path = tmp_path / "mine.toml"
    path.write_text(content, encoding="utf-8")
    with pytest.raises(UsageError, match=rf"mine\.toml.*{cause}"):
        Extractor([path])


def test_a_missing_pack_is_refused_by_name(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.toml"):
        Extractor([tmp_path / "gone.toml"])
