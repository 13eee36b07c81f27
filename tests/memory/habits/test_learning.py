from datetime import timedelta

import pytest

from asusual.memory.habits.learn import learn_site
from asusual.memory.urls.editing import url_with_choice

from support.segments import SITE, act, check, click, daily_segments, fill, select

THINGS = ["rope", "violin", "sandals", "printer", "shampoo", "tent"]


@pytest.fixture
def learn(embedder):
    def learn(day, **options):
        return learn_site(SITE, daily_segments(*map(day, THINGS), **options), embedder)

    return learn


def summary(learning):
    return {(habit.kind, habit.key, habit.op, habit.value) for habit in learning.habits}


def test_an_action_is_joined_with_the_change_of_url_that_it_caused(learn):
    (habit,) = learn(lambda q: [f"/s?q={q}", check("Refurbished (31)", "Condition"), f"/s?q={q}&cnd=77"]).habits
    assert (habit.kind, habit.key, habit.value, habit.support, habit.chances) == (
        "filter",
        "condition",
        "Refurbished",
        6,
        6,
    )
    assert (habit.via.param, habit.via.raw, habit.via.role, habit.via.name) == ("cnd", "77", "checkbox", "Refurbished")
    assert habit.evidence == [f"{SITE}-{day}-2" for day in range(6)]


@pytest.mark.parametrize(
    ("label", "raw", "value"),
    [("Teal 14", "teal", "Teal"), ("Series 7", "series-7", "Series 7"), ("Under 50", "b1", "Under 50")],
)
def test_a_result_count_is_dropped_but_a_number_in_the_name_is_kept(learn, label, raw, value):
    (habit,) = learn(lambda q: [f"/s?q={q}", check(label, "Range"), f"/s?q={q}&range={raw}"]).habits
    assert habit.value == value


def test_a_control_says_what_an_opaque_parameter_is(learn):
    learning = learn(lambda q: [f"/s?q={q}", select("Sort by", "Oldest"), f"/s?q={q}&zx=3"])
    assert summary(learning) == {("sort", "sort", "eq", "Oldest")}


def test_a_parameter_named_like_a_tracker_is_a_choice_once_it_is_seen_being_chosen(learn):
    assert not learn(lambda q: [f"/s?q={q}&source=wind"]).habits
    learning = learn(lambda q: [f"/s?q={q}", select("Source", "Wind"), f"/s?q={q}&source=wind"])
    assert summary(learning) == {("filter", "source", "eq", "Wind")}


def test_a_cryptic_switch_counts_only_when_it_was_all_that_changed(learn):
    assert not learn(lambda q: [f"/s?q={q}&zx=1"]).habits
    assert [habit.via.param for habit in learn(lambda q: [f"/s?q={q}", f"/s?q={q}&zx=1"]).habits] == ["zx"]


def test_only_where_a_segment_ended_up_counts(learn):
    def day(q):
        return [f"/s?q={q}&sort=name", f"/s?q={q}&sort=name&colour=teal", f"/s?q={q}&sort=date", "/item/4", "/"]

    assert summary(learn(day)) == {("sort", "sort", "eq", "date")}


def test_the_order_of_an_items_reviews_is_not_the_order_of_the_list(learn):
    learning = learn(lambda q: [f"/s?q={q}&sort=price", "/item/4", "/item/4/reviews?sort=helpful"])
    assert summary(learning) == {("sort", "sort", "eq", "price")}


def test_a_header_clicked_twice_gives_the_second_order(learn):
    first, second = click("Height"), click("Height ▲")
    learning = learn(lambda _: ["/peaks", first, "/peaks?_sort=height", second, "/peaks?_sort_desc=height"])
    (habit,) = learning.habits
    assert (habit.kind, habit.value, habit.via.name, habit.via.presses) == ("sort", "Height desc", "Height", 2)
    assert url_with_choice(f"https://{SITE}/peaks?_sort=id", habit.via) == f"https://{SITE}/peaks?_sort_desc=height"


def test_a_table_that_never_changes_its_url_gives_habits_of_controls(learn):
    header = click("Height", role="columnheader")

    def day(q):
        boxes = [check("Open", "Status"), check("Shut", "Status"), act("uncheck", "checkbox", "Shut", "Status")]
        return ["/peaks", fill("Search:", q), header, header, select("Country", "Peru"), *boxes, click("Next")]

    learning = learn(day)
    assert summary(learning) == {
        ("sort", "sort", "eq", "Height desc"),
        ("filter", "country", "eq", "Peru"),
        ("filter", "status", "eq", "Open"),
    }
    assert [habit.via.presses for habit in learning.habits if habit.kind == "sort"] == [2]
    assert learning.notes.search.name == "Search:"


def test_a_filter_builder_gives_one_habit_and_none_for_its_own_controls(learn):
    def day(q):
        row = [select("Column", "depth"), select("Operator", "≥"), fill("Value", "40"), click("Apply", role="button")]
        return [f"/wells?_search={q}", *row, f"/wells?_search={q}&depth__gte=40"]

    assert summary(learn(day)) == {("filter", "depth", "gte", 40)}


def test_a_form_sent_at_once_gives_each_of_its_choices_its_own_control(learn):
    def day(q):
        form = [fill("Text", q), select("Urgency", "High"), select("Stage", "Triage"), click("Search", role="button")]
        return ["/advanced", *form, f"/list?text={q}&urgency=2&stage=5&grouping=owner"]

    habits = learn(day).habits
    assert {(habit.via.param, habit.value) for habit in habits} == {("urgency", "High"), ("stage", "Triage")}


def test_a_path_segment_is_a_choice_when_a_filter_control_leads_to_it(learn):
    learning = learn(lambda _: ["/#/tasks", click("Overdue", "Filter by status"), "/#/tasks/overdue"])
    (habit,) = learning.habits
    assert (habit.kind, habit.value, habit.via.name) == ("filter", "Overdue", "Overdue")
    assert url_with_choice(f"https://{SITE}/#/tasks", habit.via) == f"https://{SITE}/#/tasks/overdue"


def test_fields_filled_the_same_way_are_habits_and_others_are_not(learn):
    def day(thing):
        origin = [fill("From", "old m"), click("Old Mill, Weir Lane, Bath", role="option")]
        return ["/book", *origin, fill("Parcel", thing), fill("Size", "M"), fill("Card number", "4000")]

    assert summary(learn(day)) == {("location", "from", "eq", "Old Mill"), ("attribute", "size", "eq", "M")}


def test_a_floor_and_a_cap_on_one_key_are_two_habits(learn):
    learning = learn(lambda q: [f"/s?q={q}&price_min=5&price_max=60"])
    assert summary(learning) == {("filter", "price", "gte", 5), ("filter", "price", "lte", 60)}
    assert len({habit.id for habit in learning.habits}) == 2


def test_values_chosen_together_are_not_rivals(learn):
    habits = learn(lambda q: [f"/s?q={q}&diet[]=vegan&diet[]=halal"]).habits
    assert {(habit.value, habit.split, len(habit.rivals)) for habit in habits} == {
        ("vegan", False, 0),
        ("halal", False, 0),
    }


def test_what_a_page_sets_as_it_loads_is_a_default(learn):
    learning = learn(lambda _: ["/map", "/map?vehicle=car&theme=pale"], pause=timedelta(seconds=1))
    assert not learning.habits
    assert [(choice.value, choice.default) for choice in learning.notes.choices] == [("car", True)]


def test_what_arrives_with_a_plain_search_is_a_default(learn):
    assert not learn(lambda q: ["/", fill("Search", q), f"/s?q={q}&sort=hot"]).habits


def test_a_value_that_keeps_being_replaced_is_a_default_even_from_visits_alone(learn):
    def day(q):
        return ["/", f"/s?q={q}&sort=hot", *([f"/s?q={q}&sort=old"] if q in THINGS[:2] else [])]

    assert not learn(day).habits


def test_leaving_the_sites_default_for_everything_is_a_choice(learn):
    learning = learn(lambda q: [f"/s?q={q}&state=open", f"/s?q={q}&state=all"])
    assert summary(learning) == {("filter", "state", "eq", "all")}


def test_a_category_is_what_is_browsed_unless_it_narrows_searches(learn):
    assert not learn(lambda q: [f"/list?category={'boats' if q in THINGS[:3] else 'bikes'}"]).habits
    (browsed,) = learn(lambda _: ["/list?category=boats&page=1"]).habits
    (narrowing,) = learn(lambda q: [f"/list?category=boats&q={q}"]).habits
    assert (browsed.scope, browsed.topics, narrowing.scope) == ("topic", ["boats"], "site")


@pytest.mark.parametrize(
    ("clicks", "kept"),
    [
        ([click("Save to favourites", role="button")], "Save to favourites"),
        ([click("Download CSV")], "Download CSV"),
        ([click("Assign to me", role="button")], "Assign to me"),
        ([fill("Message", "x"), click("Calculate", role="button")], None),
        ([click("Star", role="button")], "Star"),
        ([click("Basket"), click("View wish list", role="button"), click("Star charts for the winter sky")], None),
        ([click("Subscribe", role="button"), click("Unsubscribe", role="button")], None),
    ],
)
def test_what_is_done_with_an_item_is_told_from_getting_about(learn, clicks, kept):
    habits = learn(lambda thing: [f"/item/{thing}", *clicks]).habits
    assert [(habit.kind, habit.value) for habit in habits] == ([("terminal_action", kept)] if kept else [])


@pytest.mark.parametrize("mark", [{"by_agent": True}, {"gift": True}])
def test_an_agents_choices_and_gifts_are_no_habit(learn, mark):
    assert not learn(lambda q: [{"action": "visit", "url": f"https://{SITE}/s?q={q}&colour=teal"} | mark]).habits


def test_a_cancelled_order_is_no_habit(learn):
    assert not learn(lambda q: [f"/s?q={q}&colour=teal", {"action": "cancel", "text": q}]).habits


def test_notes_know_the_way_in_the_search_and_even_a_one_off(learn):
    def day(q):
        once = [f"/find?zoek={q}&do=find&colour=teal"] if q == "tent" else []
        return ["/shop/?utm_source=ad", fill("Search the shop", q), f"/find?zoek={q}&do=find&gclid=a1b2c3d4e5", *once]

    learning = learn(day)
    notes = learning.notes
    assert not learning.habits
    assert notes.home_url == f"https://{SITE}/shop/"
    assert notes.search_url == f"https://{SITE}/find?zoek={{query}}&do=find"
    assert (notes.search.param, notes.search.name) == ("zoek", "Search the shop")
    assert [(choice.key, choice.value, choice.default) for choice in notes.choices] == [("colour", "teal", False)]


def test_a_site_with_no_addresses_still_gets_notes(embedder):
    learning = learn_site(SITE, daily_segments([{"action": "purchase", "text": "rope"}], []), embedder)
    assert (learning.habits, learning.notes.home_url, learning.notes.events) == ([], f"https://{SITE}/", 1)


def test_the_list_on_which_choices_are_made_is_known_with_the_filters_that_it_sets_itself(learn):
    def day(_):
        return ["/", "/jobs", select("Team", "Audio"), click("Update", role="button"), "/jobs?status=live&team=Audio"]

    learning = learn(day)
    assert learning.notes.list_url == f"https://{SITE}/jobs?status=live"
    assert summary(learning) == {("filter", "team", "eq", "Audio")}


def test_a_page_of_search_results_is_no_list_to_begin_on(learn):
    assert learn(lambda q: ["/", f"/s?q={q}", f"/s?q={q}&colour=teal"]).notes.list_url is None


def test_naming_a_builder_s_field_is_no_choice(learn):
    day = ["/jobs", select("Add", "Team"), fill("Team", "Audio"), "/jobs?team=Audio&col=team&col=title"]
    assert summary(learn(lambda _: day)) == {("filter", "team", "eq", "Audio")}


def test_a_builder_s_row_number_and_test_are_no_part_of_the_key(learn):
    learning = learn(lambda q: [f"/s?q={q}", f"/s?q={q}&filter{len(q)}_weight_less_than=40"])
    assert summary(learning) == {("filter", "weight", "lte", 40)}


def test_a_list_s_menu_of_actions_is_a_terminal_action_and_no_filter(learn):
    learning = learn(lambda q: [f"/s?q={q}", select("Action", "Add to favourites"), click("Go", role="button")])
    assert summary(learning) == {("terminal_action", "action", "eq", "Add to favourites")}


def test_a_row_of_field_value_and_test_is_one_choice_and_never_replaces_another_row(learn):
    row = "f[0][field]=wood&f[0][values][0]=Oak&f[0][type]=any"
    (habit,) = learn(lambda q: [f"/s?q={q}", f"/s?q={q}&{row}"]).habits
    assert (habit.key, habit.value) == ("wood", "Oak")
    assert url_with_choice(f"https://{SITE}/s?q=bed", habit.via).count("f%5B0%5D") == 3
    assert url_with_choice(f"https://{SITE}/s?f[0][field]=size&f[0][values][0]=XL", habit.via) is None


def test_a_header_is_known_by_its_advice_and_two_presses_turn_it(learn):
    presses = [click(f"Depth: activate to {what}", role="button") for what in ("sort", "invert sorting")]
    assert summary(learn(lambda _: ["/", *presses])) == {("sort", "sort", "eq", "Depth desc")}
