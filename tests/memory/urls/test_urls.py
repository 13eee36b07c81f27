from urllib.parse import quote

import pytest

from asusual.core.habits import Via
from asusual.memory.urls.editing import search_url_template, url_has_choice, url_with_choice
from asusual.memory.urls.parsing import choices_in_url, search_text_in_url

from support.segments import real_urls
from support.urls import url_without_choice

SITE = "https://a.example"


def read(path):
    return [(c.kind, c.key, c.op, c.value) for c in choices_in_url(SITE + path) if not c.default]


def via_of(path, index=0):
    return choices_in_url(SITE + path)[index].via


@pytest.mark.parametrize(
    ("path", "choices"),
    [
        ("/find?q=rope&orderBy=-created", [("sort", "sort", "eq", "created desc")]),
        ("/t?s=forks&dir=asc", [("sort", "sort", "eq", "forks"), ("sort", "sort direction", "eq", "asc")]),
        ("/t?_sort_desc=height", [("sort", "sort", "eq", "height desc")]),
        ("/t?weight__lte=40&in_stock=1", [("filter", "weight", "lte", 40), ("filter", "stock", "eq", "stock")]),
        ("/t?minprice=5", [("filter", "price", "gte", 5)]),
        ("/t?year=1990..1999", [("filter", "year", "between", [1990, 1999])]),
        ("/t?status=!closed", [("filter", "status", "not", "closed")]),
        ("/t?fq=wood:oak;finish:oiled", [("filter", "wood", "eq", "oak"), ("filter", "finish", "eq", "oiled")]),
        ("/t?q=leak+-label:stale", [("filter", "label", "not", "stale")]),
        ("/t?q=a;view=grid", [("mode", "view", "eq", "grid")]),
        ("/#/jobs?city=Ghent", [("location", "city", "eq", "Ghent")]),
        ("/t#colour=teal", [("filter", "colour", "eq", "teal")]),
        ("/flats/beds-2/sort/newest", [("filter", "beds", "eq", "2"), ("sort", "sort", "eq", "newest")]),
        ('/t?state={"rent":{"min":4,"max":9},"page":3}', [("filter", "rent", "between", [4, 9])]),
        ('/t?rules=[{"field":"age","op":"gt","value":30}]', [("filter", "age", "gte", 30)]),
        ('/t?sorting=[{"id":"age","desc":true}]', [("sort", "sort", "eq", "age desc")]),
        ("/t?field1=depth&op1=lt&value1=7", [("filter", "depth", "lte", 7)]),
        ("/r?wp=1.5,2.5_Mill&wp=3.5,4.5_Quay", [("location", "from", "eq", "Mill"), ("location", "to", "eq", "Quay")]),
        ("/t?q=rope&page=2&utm_term=x&gclid=a1b2c3d4e5&origin=navbar&kind=all&checkin=2030-01-02", []),
        ("/blog/the-price-of-a-new-roof-in-2030", []),
        ("/t?q=rope&category=All+categories", []),
        ("/wiki/Talk:Rope", []),
        ("/docs/latest/install", []),
    ],
)
def test_choices_are_read_from_every_part_of_a_url(path, choices):
    assert read(path) == choices


@pytest.mark.parametrize(
    ("path", "title", "text"),
    [
        ("/?s=hemp+rope", None, "hemp rope"),
        ("/?s=newest", None, None),
        ("/search/hemp%20rope", None, "hemp rope"),
        ("/issues?q=is:open+slow+start", None, "slow start"),
        ("/#/list?filter=" + quote('{"q":"rope"}'), None, "rope"),
        ("/list?zoek=rope", "Search results for rope", "rope"),
        ("/list?zoek=rope", "Our range", None),
        ("/list?colour=teal", "Search: teal things", None),
    ],
)
def test_search_text_is_found_by_name_or_by_title(path, title, text):
    assert search_text_in_url(SITE + path, title) == text


@pytest.mark.parametrize(
    ("learned_on", "before", "after"),
    [
        ("/t?sort=new", "/t?q=a%20b&sort=old&page=4", "/t?q=a%20b&sort=new"),
        ("/t?_sort_desc=age", "/t?_sort=name", "/t?_sort_desc=age"),
        ("/t?fq=wood:oak", "/t?fq=wood:ash&fq=finish:raw", "/t?fq=finish:raw&fq=wood%3Aoak"),
        ("/t?fq=wood:oak|x:y", "/t?fq=finish:raw", "/t?fq=finish%3Araw%7Cwood%3Aoak"),
        ("/t?q=state:open", "/t?q=leak+state:closed", "/t?q=leak+state%3Aopen"),
        ("/t?size[]=S&size[]=M", "/t?size[]=M", "/t?size[]=M&size%5B%5D=S"),
        ("/t/order:old/in:art/", "/t/in:maps/", "/t/order:old/in:maps/"),
        ("/t/sort/price", "/t/boats", "/t/boats/sort/price"),
        ("/g/knots/top/", "/g/sails/new/", "/g/sails/top/"),
        ("/#/t?order=old", "/#/t", "/#/t?order=old"),
        ("/r?wp=1.5,2.5&wp=3.5,4.5", "/r", "/r?wp=1.5%2C2.5&wp="),
        ('/t?f={"age":3}', '/t?f={"q":"a"}', "/t?f=" + quote('{"q":"a","age":3}')),
        ("/t?filters=stage&stage=2", "/t?filters=owner&owner=5", "/t?filters=owner%2Cstage&owner=5&stage=2"),
    ],
)
def test_a_choice_is_written_the_way_the_site_spelled_it(learned_on, before, after):
    assert url_with_choice(SITE + before, via_of(learned_on)) == SITE + after


def test_a_path_choice_is_not_forced_into_another_section():
    assert url_with_choice(f"{SITE}/help/", via_of("/t/order:old/")) is None


@pytest.mark.parametrize("page", ["page=3", "pageNumber=3", "page_no=3", "paged=3", "offset=40"])
@pytest.mark.parametrize("size", ["pageSize=20", "per_page=50"])
def test_a_new_choice_returns_to_the_first_page_and_keeps_the_page_size(page, size):
    assert url_with_choice(f"{SITE}/t?{page}&{size}", via_of("/t?sort=price")) == f"{SITE}/t?{size}&sort=price"


def test_a_builders_row_is_not_written_over_another_field():
    assert url_with_choice(f"{SITE}/t?field1=width&value1=2", via_of("/t?field1=depth&value1=7")) is None


def test_a_bare_via_borrows_its_spelling_from_an_example_or_from_the_url():
    via = Via(param="order", raw="old")
    assert url_with_choice(f"{SITE}/t/", via, f"{SITE}/t/order:old/") == f"{SITE}/t/order:old/"
    assert url_with_choice(f"{SITE}/t/order:new/", via) == f"{SITE}/t/order:old/"
    assert url_with_choice(f"{SITE}/t", via) == f"{SITE}/t?order=old"
    assert url_with_choice(f"{SITE}/t", Via(role="button", name="Oldest")) is None


def test_an_origin_is_not_carried_by_a_url_that_goes_there():
    origin = via_of("/r?wp=1.5,2.5&wp=3.5,4.5")
    assert not url_has_choice(f"{SITE}/r?wp=3.5,4.5&wp=1.5,2.5", origin)


def test_removing_a_choice_leaves_its_neighbours():
    assert url_without_choice(f"{SITE}/t?fq=a:1,b:2&q=x", via_of("/t?fq=a:1")) == f"{SITE}/t?fq=b%3A2&q=x"
    assert url_without_choice(f"{SITE}/t?size=S&size=M&q=x", Via(param="size")) == f"{SITE}/t?q=x"


def test_a_search_becomes_a_template():
    assert search_url_template(f"{SITE}/find/text:hemp/") == SITE + "/find/text:{query}/"
    assert search_url_template(f"{SITE}/?do=search&term=hemp") == SITE + "/?do=search&term={query}"
    assert search_url_template(f"{SITE}/about") is None


def test_every_choice_of_real_sites_can_be_taken_out_and_put_back():
    for url, _, _ in real_urls():
        for choice in choices_in_url(url):
            without = url_without_choice(url, choice.via)
            assert url_has_choice(url, choice.via)
            assert not url_has_choice(without, choice.via), (url, choice.via.raw)
            again = url_with_choice(without, choice.via)
            assert again is None or url_has_choice(again, choice.via)
            assert again or choice.via.spelling.joiner == " AND ", (url, choice.via.raw)
