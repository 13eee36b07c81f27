import pytest

from asusual.core.constraints import Need
from asusual.core.habits import Habit

from support.resolving import find, values, weekly_events

SHOES = (
    "purchase: Trail shoes by Fellrunner, size 9, waterproof, $84.50, rated 4.4",
    "search: waterproof walking boots size 9",
    "purchase: Fellrunner road trainers, size 9, $96, 4.6 stars",
    "visit: Carbon racing shoes, size 9, $260, 3.2 stars",
    "purchase: Leather brogues, size 12, $180, a gift for my father",
    "purchase: Fellrunner hiking sandals, size 9, $58, 4.7 stars",
)


@pytest.fixture
def walker(resolver):
    return resolver.learn(weekly_events("shoes.example", *SHOES)).learn(
        weekly_events("news.example", "visit: Shoe factory closes", start=1)
    )


def test_each_slot_gets_a_value_of_its_own_sort_with_its_events(walker):
    resolution = walker.resolve("find running shoes from my usual brand, in my size, that meet my rating standard")
    assert find(resolution, "site").value == "shoes.example"
    assert values(resolution) == {"attribute-brand": "Fellrunner", "attribute-size": 9, "filter-rating": 4.4}
    cited = walker.store.events_by_id(find(resolution, "attribute-brand").evidence)
    assert len(cited) == 3
    assert all("Fellrunner" in event.text for event in cited)


@pytest.mark.parametrize(
    ("off", "request_"),
    [
        ({"key": "Maker", "value": "FELLRUNNER"}, "running shoes from my usual brand"),
        ({"key": "Spend", "op": "lte", "value": 96}, "running shoes within my budget"),
    ],
)
def test_a_value_that_is_switched_off_is_not_mined_again(walker, off, request_):
    assert values(walker.resolve(request_))
    walker.store.save_edit(Habit(id="off", kind="filter", site="shoes.example", enabled=False, **off))
    resolution = walker.resolve(request_)
    assert values(resolution) == {}
    assert "Fellrunner" not in resolution.questions[0].options


def test_a_cap_comes_from_what_was_bought_not_viewed_or_given(walker):
    cap = find(walker.resolve("running shoes within my budget"), "filter-price")
    assert (cap.op, cap.value, cap.unit) == ("lte", 100, "USD")


def test_a_cancelled_booking_and_a_one_off_set_no_cap(resolver):
    stays = [
        f"book: Seaside cottage in {town}, ${price} a night"
        for town, price in (("Looe", 140), ("Rye", 150), ("Deal", 120))
    ]
    resolver.learn(
        weekly_events("stays.example", *stays, "book: Castle suite in Ayr, $210 a night", "cancel: Castle suite in Ayr")
    )
    assert values(resolver.resolve("find a cottage under my nightly limit")) == {"filter-price": 150}
    resolver.learn(weekly_events("stays.example", "book: Island cottage, $900 a night", start=5))
    assert values(resolver.resolve("find a cottage under my nightly limit")) == {"filter-price": 150}


def test_something_avoided_is_an_exclusion_even_when_unspoken(resolver):
    lines = [
        "purchase: Sesame-free hummus",
        "search: bread rolls without sesame",
        "purchase: Crackers, no sesame",
        "review: Bagels had sesame on them, returned",
    ]
    resolver.learn(weekly_events("grocer.example", *lines))
    (avoided,) = [
        each for each in resolver.resolve("find flatbread safe for my allergy").constraints if each.kind != "site"
    ]
    assert (avoided.op, avoided.value.lower(), avoided.hard) == ("not", "sesame", True)
    assert [
        (each.op, each.hard) for each in resolver.resolve("find bread rolls").constraints if each.kind != "site"
    ] == [("not", False)]


def test_a_time_of_day_is_worked_out_from_the_clock(resolver):
    times = ("7:10 AM", "6:55 AM", "8:20 AM")
    resolver.learn(
        weekly_events("rail.example", *(f"book: Train from Derby to Leeds, departs {time}" for time in times))
    )
    assert values(resolver.resolve("find trains at my usual departure time")) == {"attribute-departure-time": "morning"}


def test_more_evidence_gives_more_confidence(resolver):
    resolver.learn(
        weekly_events("tables.example", *(f"book: Dinner at {name}, table for 4" for name in ("Luigi's", "The Anchor")))
    )
    thin = find(resolver.resolve("find a dinner table for my usual party size"), "filter-party-size")
    resolver.learn(
        weekly_events(
            "tables.example", *(f"book: Dinner at {name}, 4 guests" for name in ("Mango", "Saffron", "Juno")), start=3
        )
    )
    firm = find(resolver.resolve("find a dinner table for my usual party size"), "filter-party-size")
    assert thin.value == firm.value == 4
    assert thin.confidence < firm.confidence


def test_thin_evidence_is_offered_not_assumed(resolver):
    resolver.learn(weekly_events("shoes.example", SHOES[0]))
    resolution = resolver.resolve("running shoes in my size", start_url="https://shoes.example/")
    assert values(resolution) == {}
    assert resolution.questions[0].options == ["9"]


def test_split_evidence_is_a_question_with_the_candidates(resolver):
    shirts = [
        f"purchase: {kind} shirt, size {size}, $20"
        for kind, size in (("Linen", "M"), ("Polo", "L"), ("Denim", "M"), ("Silk", "L"))
    ]
    resolution = resolver.learn(weekly_events("clothes.example", *shirts)).resolve("shirts in my size")
    assert values(resolution) == {}
    assert sorted(resolution.questions[0].options) == ["L", "M"]


def test_nothing_is_invented_from_another_sort_of_thing(walker):
    resolution = walker.resolve("find a sofa within my budget", start_url="https://sofas.example/")
    assert values(resolution) == {}
    assert [each.key for each in resolution.questions] == ["budget"]


def test_a_page_s_options_are_counted_in_the_evidence(walker):
    resolution = walker.resolve("add trail shoes to my cart", needs=[Need(key="Size", options=["8", "9", "12"])])
    assert values(resolution)["attribute-size"] == "9"


@pytest.mark.parametrize("dearest", ["Offer accepted at $79: oak stool", "Oak stool, $79 plus postage"])
def test_a_cap_covers_what_was_paid_whatever_follows_the_price(resolver, dearest):
    resolver.learn(
        weekly_events("seats.example", "purchase: Pine stool, $55", "purchase: Ash stool, $60", f"purchase: {dearest}")
    )
    assert values(resolver.resolve("find a stool within my budget")) == {"filter-price": 80}


def test_a_purchase_that_does_not_name_its_kind_counts_if_it_costs_the_same(resolver):
    stools = [f"purchase: Wooden kitchen stool, ${price}" for price in (50, 55, 60)]
    others = ["purchase: Wooden bar seat, three legs, $69", "purchase: Wooden kitchen table, $105"]
    resolver.learn(weekly_events("seats.example", *stools, *others))
    assert values(resolver.resolve("find a stool within my budget")) == {"filter-price": 70}
