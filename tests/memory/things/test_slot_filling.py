"""A brand, size or budget comes from the same kind of thing, and a favourite from the works on the subject."""

from datetime import UTC, datetime, timedelta

import pytest

from asusual import Agent
from asusual.core.constraints import MemorySearch, Request
from asusual.core.events import Event
from asusual.core.settings import load_settings
from asusual.evals.calibration.histories import read_labelled_histories
from asusual.evals.calibration.measure import calibration_curve, collect_examples, fit_weights
from asusual.memory.store_registry import StoreRegistry
from asusual.nodes.extractor.model.prompt import ExtractorPrompt
from asusual.nodes.parsing.request import parse_request
from asusual.tools.embedder import Embedder

from support.model_server import model_server
from support.resolving import NOW, Resolver, values

ORDERS = """\
31 Halvard Merino Hiking Socks, Grey, X-Large
8 Corvina Herbal Shampoo, Paraben Free, 250 ml
640 Nokora Z5 Phone, 128 GB
12 Brisko Phone Case, Blue
29 Halvard Trail Hiking Socks, Blue, X-Large/Tall
9 Corvina Herbal Shampoo, Paraben Free, 250 ml
14 Brisko Phone Case, Red
33 Halvard Winter Hiking Socks, Green, X-Large
45 Oltrano Repair Hair Serum, Paraben Free, 50 ml
11 Brisko Phone Case, Clear
24 Stainless Steel Teapot, Dishwasher Safe
26 Stainless Steel Teapot with Infuser
22 Stainless Steel Camping Teapot"""
RETURNED = [f"Zelmar Hiking Socks, {size}" for size in ("Small", "Medium", "Large", "Small")]
VIDEOS = [
    *(("Goal Mouth", f"Football highlights, week {week} #viral") for week in range(8)),
    *(("Crumb", f"How to bake {bread}") for bread in ("sourdough", "rye bread", "baguettes", "focaccia")),
]


def at(number):
    return datetime(2025, 1, 6, 10, tzinfo=UTC) + timedelta(days=5 * number)


def bought(number, title, price, **more):
    url = f"https://wares.example/item/{number}"
    return Event(time=at(number), action="purchase", url=url, title=title, price=price, currency="EUR", **more)


def history():
    lines = (line.split(" ", 1) for line in ORDERS.splitlines())
    kept = [bought(number, title, float(price)) for number, (price, title) in enumerate(lines)]
    returned = [bought(20 + number, title, 70, returned=True) for number, title in enumerate(RETURNED)]
    watched = [
        Event(time=at(number), action="visit", url=f"https://tube.example/v/{number}", title=title, attributes=told)
        for number, (channel, title) in enumerate(VIDEOS)
        for told in [{"kind": "video", "channel": channel}]
    ]
    return [*kept, *returned, *watched]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(load_settings().embedder)


@pytest.fixture(scope="module")
def kim(tmp_path_factory, embedder):
    stores = StoreRegistry(load_settings(home=tmp_path_factory.mktemp("home")), embedder)
    yield Resolver(stores.user("kim"), embedder).learn(history())
    stores.close()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("find hiking socks in my usual brand and size", {"attribute-brand": "Halvard", "attribute-size": "X-Large"}),
        ("find shampoo within my budget", {"filter-price": 9}),
        ("find my usual shampoo", {"attribute-product": "Corvina Herbal Shampoo, Paraben Free, 250 ml"}),
        ("find videos from my usual channel", {"attribute-channel": "Goal Mouth"}),
        ("find videos from my favourite baking channel", {"attribute-channel": "Crumb"}),
        ("find baking videos from the channel I watch the most", {"attribute-channel": "Crumb"}),
    ],
)
def test_a_value_comes_from_what_was_kept_of_the_same_kind(kim, text, wanted):
    resolution = kim.resolve(text)
    assert (values(resolution), resolution.questions) == (wanted, [])


@pytest.mark.parametrize(
    ("text", "site", "offered"),
    [
        ("find a teapot from my usual brand", "wares", set()),
        ("find trousers in my size", "wares", set()),
        ("find a phone from my usual brand", "wares", {"Nokora", "Brisko"}),
        ("find hiking socks in my usual colour", "wares", {"Grey", "Blue", "Green"}),
        ("find opera videos from my usual channel", "tube", set()),
    ],
)
def test_what_is_not_certain_is_asked_with_only_values_of_that_slot(kim, text, site, offered):
    resolution = kim.resolve(text, start_url=f"https://{site}.example/")
    (question,) = resolution.questions
    assert not any(each.hard for each in resolution.constraints if each.kind != "site")
    assert set(question.options) <= offered
    assert bool(question.options) == bool(offered)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("find Over Easy egg pans", "Over Easy egg pans"),
        ("show me no knead bread", "no-knead bread"),
        ("stream the podcast I listen to the most", "podcast"),
    ],
)
def test_the_name_of_a_thing_is_read_whole(text, subject):
    assert (parse_request(text).intent.subject, parse_request(text).stated) == (subject, [])


def prompt_for(resolver, text, **more):
    return ExtractorPrompt(Request(text=text, now=NOW, **more), resolver.retrieve(text, **more)).text


def test_a_model_sees_the_favourite_on_the_subject_beside_the_one_of_all(kim):
    prompt = prompt_for(kim, "find baking videos from my usual channel")
    assert "channel: Crumb (4 of 4 days, among those on this subject" in prompt
    assert "channel: Goal Mouth (8 of 12 days, on any subject" in prompt


def test_a_model_s_search_brings_the_things_that_the_rules_could_not_name(kim):
    text = "Wandersocken in meiner Größe"
    assert "Purchases that" not in prompt_for(kim, text)
    things = prompt_for(kim, text, searches=[MemorySearch(text="hiking socks")]).partition("Purchases that")[2]
    assert (things.count("Halvard"), things.count("(returned)"), things.count("Shampoo")) == (3, 3, 0)


def test_a_model_sees_the_stored_attributes_and_cannot_cite_what_was_returned(home):
    def read_titles(_):
        said = [{"name": "brand", "value": name} for name in ("Zelmar", "Halvard")]
        return {
            "entries": [
                {"number": 1, "kind": "sock", "attributes": said[:1]},
                {"number": 2, "kind": "sock", "attributes": said[1:]},
            ]
        }

    def citing(brand):
        def reply(asked):
            line = next(line for line in asked.user.splitlines() if f"[kind: sock; brand: {brand}]" in line)
            wanted = {"basis": "alluded", "key": "brand", "values": [brand], "cites": line.split()[:1]}
            return {"goal": "list", "sites": ["wares.example"], "subject": "socks", "constraints": [wanted]}

        return reply

    replies = {"Titles": read_titles, "Lines": {"lines": []}, "ExtractorReply": [citing("Halvard"), citing("Zelmar")]}
    with model_server(**replies) as server, Agent(**server.settings) as agent:
        agent.memory("kim").add([bought(1, "Halvard Footies", 9), bought(2, "Zelmar Toe Warmers", 9, returned=True)])
        kept, returned = (agent.resolve("find socks from my usual brand", user="kim") for _ in range(2))
    assert values(kept) == {"attribute-brand": "Halvard"}
    assert (values(returned), [each.key for each in returned.questions]) == ({}, ["brand"])


@pytest.mark.slow
def test_on_labelled_histories_a_higher_confidence_is_more_often_right(embedder):
    examples = collect_examples(read_labelled_histories("held_out")[:3], embedder)
    lowest, *_, highest = calibration_curve([each for each in examples if each.estimate.values])
    assert lowest.right < highest.right
    assert highest.right == pytest.approx(highest.confidence, abs=0.15)
    assert fit_weights(examples)["weight"] > 0
