import random

import pytest

from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order
from asusual.memory.habits.cross_site import generalise_habits
from asusual.memory.habits.dominant_values import find_dominant_values
from asusual.memory.habits.learn import learn_site
from asusual.memory.habits.scope import habit_applies_to
from asusual.memory.habits.wording import format_habit, format_habit_evidence
from asusual.nodes.common.habits import MIN_ALLUDED_CONFIDENCE, MIN_UNSPOKEN_CONFIDENCE

from support.segments import SITE, click, daily_segments, select


@pytest.fixture
def sorting(embedder):
    """One letter a day: oldest, newest, rating, or no sort."""
    orders = {"o": "&sort=oldest", "n": "&sort=newest", "r": "&sort=rating", "-": ""}
    return lambda days: learn_site(SITE, daily_segments(*([f"/s?q=x{orders[day]}"] for day in days)), embedder).habits


@pytest.fixture
def shopping(embedder):
    def learn(*days, key="brand"):
        visits = ([f"/s?q={thing}&{key}={value}"] for thing, value in days)
        return learn_site(SITE, daily_segments(*visits), embedder).habits

    return learn


@pytest.mark.parametrize("days", ["o", "oo", "---o---", "onron---"])
def test_the_rare_is_no_habit(sorting, days):
    assert not sorting(days)


@pytest.mark.parametrize("days", ["o--o--n--o--o---", "oooo" + "-" * 12])
def test_what_is_seldom_chosen_but_then_alike_is_only_occasional(sorting, days):
    (habit,) = sorting(days)
    assert (habit.value, habit.support, habit.occasional, habit.split) == ("oldest", 4, True, False)
    assert MIN_ALLUDED_CONFIDENCE <= habit.confidence < MIN_UNSPOKEN_CONFIDENCE
    assert format_habit(habit) == f"On {SITE}, now and then, you sort by “oldest”."
    assert generalise_habits([habit, habit.model_copy(update={"site": "b.example"})]) == []


def test_among_many_values_a_clear_plurality_is_occasional(shopping):
    def colours(*chosen):
        return shopping(*((f"thing{day}", colour) for day, colour in enumerate([*chosen, *[""] * 8])), key="colour")

    (habit,) = colours("teal", "red", "teal", "pink", "teal", "grey", "teal", "navy")
    assert (habit.value, habit.occasional, habit.support, habit.chances) == ("teal", True, 4, 8)
    assert not colours("teal", "red", "teal", "pink", "teal", "grey", "red", "navy", "gold", "mint")


def test_a_sort_that_comes_along_with_a_filter_is_no_rival_of_one_picked_by_hand(embedder):
    by_hand = ["/s?q=x", select("Sort", "Oldest"), "/s?q=x&sort=oldest"]
    along = ["/s?q=x", click("Open", "State"), "/s?q=x&state=open&sort=newest"]
    habits = learn_site(SITE, daily_segments(*[by_hand, along] * 4), embedder).habits
    assert [(habit.value, habit.split, habit.rivals) for habit in habits if habit.kind == "sort"] == [
        ("Oldest", False, [])
    ]


def test_a_lapse_does_not_unseat_a_habit(sorting):
    (habit,) = sorting("oooooooon")
    assert (habit.value, format_habit_evidence(habit)) == ("oldest", "8 of your last 9 searches")
    assert format_habit(habit) == f"On {SITE} you sort by “oldest”."


def test_the_recent_value_wins_and_the_old_one_stays_visible(sorting):
    (before,), (habit,) = sorting("o" * 15), sorting("o" * 15 + "nnnn")
    assert (habit.value, habit.support, habit.chances, habit.split) == ("newest", 4, 4, False)
    assert [(rival.value, rival.support, rival.via.raw) for rival in habit.rivals] == [("oldest", 15, "oldest")]
    assert habit.id == before.id
    assert format_habit(habit).endswith("it used to be “oldest”.")


def test_an_even_split_is_known_to_be_one(sorting):
    (habit,) = sorting("onnoonon")
    assert habit.split
    assert {habit.value, habit.rivals[0].value} == {"oldest", "newest"}
    assert habit.confidence < 0.6


def test_pages_with_nothing_to_sort_are_not_chances(embedder):
    days = [["/s?q=x&sort=oldest"]] * 3 + [["/account/orders"]] * 20
    (habit,) = learn_site(SITE, daily_segments(*days), embedder).habits
    assert (habit.support, habit.chances) == (3, 3)


def test_confidence_is_about_how_often_the_next_choice_agrees():
    dice = random.Random(1)
    forecasts = []
    for _ in range(2000):
        keenness = dice.random()
        *past, following = [[("a",)] if dice.random() < keenness else [] for _ in range(dice.randint(4, 25))]
        forecasts += [(verdict.confidence, bool(following)) for verdict in find_dominant_values(past)]
    for low, high in [(0.5, 0.7), (0.7, 0.85), (0.85, 1)]:
        said, came = zip(*(forecast for forecast in forecasts if low <= forecast[0] < high), strict=True)
        assert sum(came) / len(came) == pytest.approx(sum(said) / len(said), abs=0.07)


def test_a_brand_for_one_kind_of_thing_does_not_carry_to_another(shopping, embedder):
    (habit,) = shopping(*((thing, "Makita") for thing in ["drill", "cordless drill", "hammer drill", "drill bits"]))
    assert habit_applies_to(habit, "compact drills", embedder)
    assert not habit_applies_to(habit, "sandals", embedder)
    assert not habit_applies_to(habit, "", embedder)


def test_a_brand_chosen_for_all_sorts_of_things_holds_across_the_site(shopping, embedder):
    (habit,) = shopping(*((thing, "Acme") for thing in ["drill", "fridge", "wiper blades", "lawn mower"]))
    assert habit_applies_to(habit, "oven", embedder)


def test_each_kind_of_thing_keeps_its_own_brand(shopping, embedder):
    days = [("drill", "Makita"), ("sandals", "Teva"), ("hammer drill", "Makita"), ("hiking sandals", "Teva")] * 2
    habits = shopping(*days)
    assert [habit.value for habit in habits if habit_applies_to(habit, "leather sandals", embedder)] == ["Teva"]
    assert not any(habit.split for habit in habits)
    assert len({habit.id for habit in habits}) == 2


def test_a_filter_for_one_topic_is_found_among_other_searches_but_scattered_uses_are_not(shopping):
    others = [(thing, "") for thing in ["violin", "printer", "shampoo", "tent", "tyres", "novel"]]
    (habit,) = shopping(*others, *((thing, "vegan") for thing in ["soup", "pea soup", "winter soup"]), key="diet")
    assert (habit.scope, habit.support, habit.chances) == ("topic", 3, 3)
    (scattered,) = shopping(*others, *((thing, "teal") for thing in ["sofa", "helmet", "ink"]), key="colour")
    assert scattered.occasional


def test_a_place_gone_to_often_among_many_is_the_usual_one_of_its_kind(embedder):
    places = ["Bank", "Lido Pool", "Docks", "Lido Pool", "Abbey", "Mill", "Lido Pool", "Fort", "Zoo"]
    (habit,) = learn_site(SITE, daily_segments(*([f"/r?destination={place}"] for place in places)), embedder).habits
    assert habit_applies_to(habit, "the pool", embedder)
    assert not habit_applies_to(habit, "the dentist", embedder)


def habits_on(site, day, embedder):
    return learn_site(site, daily_segments(*[day] * 4, site=site), embedder).habits


def test_what_means_the_same_on_two_sites_holds_everywhere(embedder):
    one = ["/s?q=x", select("Sort", "Lowest price"), "/s?q=x&srt=2", click("Add to basket", role="button")]
    two = ["/s?q=x&order=price&dir=asc", click("Put in trolley", role="button")]
    habits = habits_on("one.example", one, embedder)
    assert generalise_habits(habits) == []
    sort, keep = generalise_habits(habits + habits_on("two.example", two, embedder))
    assert (sort.scope, sort.site, sort.via, sort.support) == ("everywhere", None, None, 8)
    assert parse_sort_order(sort.value) == ("price", "asc")
    assert parse_keep_destination(keep.value) == "cart"


def test_sites_that_disagree_give_nothing_to_carry(embedder):
    orders = {"a.example": "price_asc", "b.example": "price_asc", "c.example": "newest", "d.example": "newest"}
    habits = [habit for site, order in orders.items() for habit in habits_on(site, [f"/s?sort={order}"], embedder)]
    assert generalise_habits(habits) == []


def order(name, action="purchase", **more):
    return [{"action": action, "text": name, "url": f"https://{SITE}/item/{len(name)}"} | more]


def test_orders_show_the_product_bought_again_and_the_brand_for_a_kind_of_thing(embedder):
    soap = order("Marius Olive Soap, 400 g")
    inks = [order(f"Diamine {colour} Fountain Pen Ink") for colour in ("Oxblood", "Teal", "Sepia")]
    cables = [order(f"USB Cable {length} m") for length in (1, 2, 3)]
    habits = learn_site(
        SITE, daily_segments(soap, soap, soap, *inks, *cables, order("Petzl Head Torch")), embedder
    ).habits
    product, brand = habits
    assert (product.key, product.value, brand.key, brand.value) == ("product", soap[0]["text"], "brand", "Diamine")
    assert format_habit_evidence(brand) == "3 of your last 3 orders like this one"
    assert habit_applies_to(brand, "ink", embedder)
    assert not habit_applies_to(brand, "soap", embedder)


@pytest.mark.parametrize(
    "last", [[order("Marius Soap", gift=True)], [order("Marius Soap"), order("Marius Soap", "cancel")]]
)
def test_a_gift_or_a_cancelled_order_does_not_make_up_the_number(embedder, last):
    assert not learn_site(SITE, daily_segments(order("Marius Soap"), order("Marius Soap"), *last), embedder).habits
