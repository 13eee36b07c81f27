"""Which site a request asks for, rules out, or calls its usual one."""

import pytest

from asusual import Agent
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.site_names import find_avoided_sites, find_named_sites, find_urls

from support.model_server import model_server
from support.visits import item, results, shopping, visits

KNOWN = ["wares.example", "wares.co.uk", "big-barn.example", "norda.example", "targ.pl", "ado.net"]
WARES = ["wares.example", "wares.co.uk"]


@pytest.mark.parametrize(
    ("text", "asked", "avoided", "subject"),
    [
        ("find a rug, but not on other.example", [], ["other.example"], "rug"),
        ("Don’t use Wares. Find me a rug", [], WARES, "rug"),
        ("find a rug anywhere but Big Barn", [], ["big-barn.example"], "rug"),
        ("find a rug, not on wares or targ.pl", [], [*WARES, "targ.pl"], "rug"),
        ("find a rug not on wares, on big barn", ["big-barn.example"], WARES, "rug"),
        ("find a rug on targ.pl instead of wares", ["targ.pl"], WARES, "rug"),
        ("find a rug, not red, on wares", ["wares.example"], [], "rug"),
        ("find a rug on wares.com.mx", ["wares.com.mx"], [], "rug"),
        ("find a hotel on Beds.com", ["beds.com"], [], "hotel"),
        ("find a book on ADO.NET", [], [], "book on ADO.NET"),
        ("find a book on socket.io on wares.example", ["wares.example"], [], "book on socket.io"),
        ("find articles about socket.io", [], [], "socket.io"),
    ],
)
def test_a_site_is_asked_for_ruled_out_or_only_a_word(text, asked, avoided, subject):
    names = find_named_sites(text, KNOWN)
    reading = parse_request(text, tuple(names), find_avoided_sites(text, KNOWN))
    assert [*(each.value for each in reading.stated if each.kind == "site"), *names.values()] == asked
    assert (reading.avoided_sites, reading.intent.subject, reading.intent.not_understood) == (avoided, subject, [])


def test_a_name_that_may_be_a_brand_is_excluded_as_both():
    reading = parse_request(text := "find socks, not from Norda", (), find_avoided_sites(text, KNOWN))
    assert (reading.avoided_sites, [each.value for each in reading.stated]) == (["norda.example"], ["Norda"])


@pytest.mark.parametrize(
    "address", ["https://a.example/wiki/Mole_(unit)", "https://a.example/@52.5,-13.3", "a.example/b"]
)
@pytest.mark.parametrize("text", ["open {}", "open {}.", "open it (at {}), please", 'open "{}"'])
def test_an_address_keeps_its_own_punctuation_and_no_other(address, text):
    said = text.format(address)
    assert [said[each.start : each.end] for each in find_urls(said)] == [address]


def browsing():
    """Search and mail every day, and a shop, a newspaper and a weather page now and then."""
    for day, sought in enumerate(["cheap headphones", "best headphones", "news today", "weather", "rug shop"] * 3, 1):
        pages = [(f"https://seek.example/search?q={sought}", f"{sought} - Seek")]
        pages += [(f"https://inbox.example/m/{day}", f"Your online shop order {day}: headphones - Inbox")]
        if day % 3 == 0:
            pages += [("https://courier.example/", "News, sport and opinion | The Courier")]
            pages += [("https://skies.example/", "Weather forecast - Skies")]
        if day % 5 == 0:
            pages += [results(f"cable {day}"), item(f"Cable {day}"), ("https://wares.example/basket", "Wares")]
        yield from visits(f"2025-03-{day:02}T10:00", *pages)
    yield from visits("2025-03-20T10:00", *((f"https://stray.example/{n}", f"Pancake recipe {n}") for n in range(5)))


def site_for(agent, text):
    found = agent.resolve(text)
    return next((each.value for each in found.constraints if each.kind == "site"), None) or found.questions[0].id


def test_the_usual_site_is_of_the_kind_named_and_gone_back_to(agent):
    agent.memory().add(browsing())
    expected = {
        "find headphones in my usual online shop": "wares.example",
        "find headphones where I usually shop": "wares.example",
        "show me the elections on my usual news site": "courier.example",
        "show me the weather on my usual site": "skies.example",
        "find a pancake recipe on my usual site": "site",
        "find headphones on my usual music site": "site",
    }
    assert {text: site_for(agent, text) for text in expected} == expected


def test_a_site_that_is_ruled_out_is_not_chosen_by_the_rules_or_by_a_model(agent):
    agent.memory().add(shopping())
    assert site_for(agent, "find a lamp") == "wares.example"
    asked = agent.resolve("find a lamp, but not on Wares")
    assert (asked.intent.not_understood, [(it.id, it.options) for it in asked.questions]) == ([], [("site", [])])
    agent.memory().add(shopping("other.example", month=4)[:9])
    assert site_for(agent, "find a lamp, but not on Wares") == "other.example"
    reply = {"goal": "list", "subject": "lamp", "sites": ["wares.example"], "start_url": "https://wares.example/"}
    with model_server(extractor=reply) as server, Agent(**server.settings) as with_model:
        assert site_for(with_model, "find a lamp, but not on Wares") == "site"


def house_hunting():
    """The only site with habits of filtering is one for homes. Orders came from a file, with no pages."""
    homes = "https://homes.example/for-sale/find?area=7"
    for day in range(1, 7):
        title = "Houses for sale in Ely | Homes"
        yield from visits(f"2025-03-{day * 3:02}T10:00", (homes, title), (f"{homes}&max_price=250000", title))
    for month, title in enumerate(["Barko Dry Dog Food, 7 kg", "Volta AA Batteries", "Fino Dish Soap"] * 3, 1):
        order = {"action": "purchase", "site": "wares.example", "title": title, "price": 19, "currency": "EUR"}
        yield order | {"time": f"2025-{month:02}-01T10:00Z"}


def test_a_site_is_chosen_for_what_was_got_there_and_not_for_its_habits_alone(agent):
    agent.memory().add(house_hunting())
    expected = {
        "find dog food within my usual budget": "wares.example",
        "find a tent within my usual budget": "site",
        "find a tent": "site",
        "show me houses": "homes.example",
    }
    assert {text: site_for(agent, text) for text in expected} == expected
    agent.memory().remember("never buy from Wares")
    assert site_for(agent, "find dog food") == "site"
    assert site_for(agent, "find dog food on Wares") == "wares.example"
