import json
from urllib.parse import quote, urlencode

from hypothesis import given, settings
from hypothesis import strategies as st

from asusual.core.habits import Via
from asusual.memory.urls.editing import search_url_template, url_has_choice, url_with_choice
from asusual.memory.urls.parsing import choices_in_url, search_text_in_url
from asusual.memory.urls.splitting import split_url

from support.urls import url_without_choice

values = st.sampled_from(["teal", "Øko", "dark oak", "17", "a&b", "50% off", "棉"])
facets = st.dictionaries(st.sampled_from(["colour", "material", "brand", "condition"]), values, min_size=1)
STYLES = {
    "query": lambda chosen: "/list?" + urlencode(chosen | {"q": "rope"}),
    "brackets": lambda chosen: "/list?" + urlencode({f"f[{k}][0]": v for k, v in chosen.items()} | {"q": "rope"}),
    "repeated": lambda chosen: "/list?q=rope&" + urlencode([("fq", f"{k}:{v}") for k, v in chosen.items()]),
    "packed": lambda chosen: "/list?q=rope&fq=" + quote("|".join(f"{k}:{v}" for k, v in chosen.items())),
    "operators": lambda chosen: "/list?q=" + quote(" ".join(["rope", *(f'{k}:"{v}"' for k, v in chosen.items())])),
    "json": lambda chosen: "/list?state=" + quote(json.dumps({"q": "rope", "filters": chosen})),
    "path": lambda chosen: "/list/" + "".join(f"{k}:{quote(v)}/" for k, v in chosen.items()) + "query:rope",
    "hash": lambda chosen: "/#/list?" + urlencode(chosen | {"q": "rope"}, quote_via=quote),
}
styles = st.sampled_from(sorted(STYLES))
pieces = [*'/?#&=:;,|[]{}"%+-. <>!~^', "sort", "q", "price", "page", "max", "desc", "1", "0", "é", "%22", "%ff", "wp"]
pieces += ["search", "dir", "by", "value1", "field1", "\ud800", " AND ", " ORDER BY ", '{"a":[1,{"id":2}]}', "²"]
junk = st.lists(st.sampled_from(pieces), max_size=25).map("".join)


def url_of(style, chosen):
    return "https://a.example" + STYLES[style](chosen)


def read(url):
    return {choice.key: choice.value for choice in choices_in_url(url)}


@given(styles, facets)
def test_what_was_written_in_any_style_is_read_back(style, chosen):
    url = url_of(style, chosen)
    assert read(url) == chosen
    assert search_text_in_url(url) == "rope"
    assert str(split_url(url)) == url


@given(styles, facets, facets)
def test_writing_a_choice_replaces_its_rival_and_nothing_else(style, remembered, present):
    choice = choices_in_url(url_of(style, remembered))[0]
    written = url_with_choice(url_of(style, present), choice.via)
    assert read(written) == present | {choice.key: choice.value}
    assert search_text_in_url(written) == "rope"
    assert url_with_choice(written, choice.via) == written


@given(styles, facets)
def test_removing_a_choice_removes_nothing_else(style, chosen):
    url = url_of(style, chosen)
    choice = choices_in_url(url)[-1]
    without = url_without_choice(url, choice.via)
    assert read(without) == {key: value for key, value in chosen.items() if key != choice.key}
    assert search_text_in_url(without) == "rope"


@given(styles, facets)
def test_a_template_takes_another_search(style, chosen):
    url = search_url_template(url_of(style, chosen)).replace("{query}", "wire%20brush")
    assert (search_text_in_url(url), read(url)) == ("wire brush", chosen)


@settings(max_examples=300)
@given(junk, junk, junk)
def test_no_address_breaks_the_reader_or_the_writer(tail, other, title):
    url, target = f"https://a.example/{tail}", f"https://a.example/{other}"
    search_text_in_url(tail, title)
    search_url_template(url)
    for via in [Via(param=title, raw=other), *(choice.via for choice in choices_in_url(url))]:
        written = url_with_choice(target, via)
        assert written is None or (url_has_choice(written, via) and written.startswith("https://a.example"))
        assert url_without_choice(url, via).startswith("https://a.example")


def test_absurd_nesting_and_length_are_no_choices():
    assert choices_in_url("https://a.example/?state=" + "[" * 5000 + "]" * 5000) == []
    assert choices_in_url("https://a.example/?colour=teal&blob=" + "x" * 100_000) == []
