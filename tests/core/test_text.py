"""The shared helpers for labels, words and URLs."""

import pytest

from asusual.core.text.labels import split_title, strip_trailing_count
from asusual.core.text.matching import (
    contains_all_words,
    contains_phrase,
    either_contains,
    find_phrase,
    has_same_stems,
    stem_word,
)
from asusual.core.web.sites import with_scheme


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Box 12", "Box"),
        ("Max 500", "Max"),
        ("Oak x12", "Oak"),
        ("Oak×12", "Oak"),
        ("Oak (1.2k)", "Oak"),
        ("(3)", "(3)"),
    ],
)
def test_stripping_a_count_leaves_the_name_whole(label, name):
    assert strip_trailing_count(label) == name


def test_title_is_split_only_at_marks_with_space_around_them():
    assert split_title("Re: e-mail tips | Acme") == ["Re: e-mail tips", "Acme"]
    assert split_title("Re: e-mail tips | Acme", at_colon=True) == ["Re", "e-mail tips", "Acme"]


@pytest.mark.parametrize("forms", ["add added adding", "deny denied denies", "bake baked", "tomato tomatoes"])
def test_forms_of_a_word_share_a_stem(forms):
    assert len({stem_word(word) for word in forms.split()}) == 1


@pytest.mark.parametrize(("one", "other"), [("organic", "Organ"), ("universal", "University")])
def test_derived_words_are_not_the_same_value(one, other):
    assert not has_same_stems(one, other)


@pytest.mark.parametrize(
    ("phrase", "matchers"),
    [
        ("running shoes", {contains_phrase, either_contains, contains_all_words, find_phrase}),
        ("running shoe", {contains_phrase, either_contains, contains_all_words}),
        ("shoes, red", {contains_all_words}),
        ("big red running shoes", {either_contains}),
        ("red shoe, run", {has_same_stems}),
    ],
)
def test_matchers_differ_as_their_module_says(phrase, matchers):
    every = (contains_phrase, either_contains, contains_all_words, has_same_stems, find_phrase)
    assert {matches for matches in every if matches("Red running shoes", phrase)} == matchers


@pytest.mark.parametrize(
    "url", ["https://shop.example/a", "https://localhostel.example/", "http://localhost:8000/", "http://127.0.0.1:8000"]
)
def test_missing_scheme_is_http_only_for_a_local_host(url):
    assert with_scheme(url.partition("://")[2]) == with_scheme(url) == url
