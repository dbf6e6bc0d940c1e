"""The vocabularies' files."""

import tomllib
from importlib import resources

import pytest

from mnemule.node.answers.language.vocabulary import LANGUAGES, TOKEN, key_of, vocabulary_of


def tables_of(language):
    return tomllib.loads(
        resources.files("mnemule.node.answers.language").joinpath(f"vocabularies/{language}.toml").read_text("utf-8")
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_text_can_have_each_word_of_each_phrase(language):
    vocabulary = vocabulary_of(language)
    assert [word for word in vocabulary.own_words if [key_of(each) for each in TOKEN.findall(word)] != [word]] == []
    assert [word for word in vocabulary.own_words if vocabulary.corrected(word) != word] == []


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_language_has_only_classes_that_english_explains(language):
    own, english = tables_of(language), tables_of("en")
    tables = ("entries", "questions", "periods", "quantities")
    assert [name for table in tables for name in own[table] if name not in english[table]] == []
