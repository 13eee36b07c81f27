import pytest

from asusual.core.constraints import Need, PreviousRun
from asusual.core.habits import Habit

from support.resolving import TOOLS, WARES, find, on_tools, shopping, values, weekly_events
from support.segments import click, daily_segments, fill

CHEAPEST = "Price: lowest first"


def habit(resolver, kind):
    return next(each for each in resolver.store.habits() if each.kind == kind and each.site == TOOLS)


def test_unspoken_habits_are_soft_and_looking_keeps_nothing(tool_shopper):
    resolution = tool_shopper.resolve("show me wheelbarrows")
    assert values(resolution) == {"sort": CHEAPEST, "filter-finish": "Matt"}
    sort = find(resolution, "sort")
    assert (sort.hard, sort.via.param, sort.why) == (False, "order", "8 of your last 8 searches")
    assert len(tool_shopper.store.events_by_id(sort.evidence)) == 8


def test_the_usual_way_makes_habits_hard_and_getting_keeps_the_item(tool_shopper):
    resolution = tool_shopper.resolve("get me a wheelbarrow, the usual way")
    assert resolution.intent.goal == "act"
    assert values(resolution)["action"] == "Save to favourites"
    assert all(each.hard for each in resolution.constraints)


def test_the_site_is_where_such_things_are_done_not_one_with_a_similar_word(tool_shopper):
    tool_shopper.learn(weekly_events("videos.example", *["search: how to fix a wheelbarrow tyre"] * 4))
    site = find(tool_shopper.resolve("show me wheelbarrows"), "site")
    assert (site.value, site.source) == (TOOLS, "history")


def test_stated_beats_an_edit_which_beats_inference(tool_shopper):
    tool_shopper.store.save_edit(
        habit(tool_shopper, "sort").model_copy(update={"value": "Newest", "via": None, "source": "user"})
    )
    assert values(tool_shopper.resolve("show me saws"))["sort"] == "Newest"
    stated = find(tool_shopper.resolve("show me saws, cheapest first"), "sort")
    assert (stated.value, stated.source, stated.via.raw) == (CHEAPEST, "request", "price_asc")


def test_the_opposite_order_is_not_taken_for_the_known_one(tool_shopper):
    sort = find(tool_shopper.resolve("saws, most expensive first"), "sort")
    assert (sort.value, sort.via) == ("price high to low", None)


def test_a_known_filter_value_leaves_the_subject_and_beats_the_habit(resolver):
    resolver.learn(on_tools(shopping("saw", finish="Gloss"), *(shopping(ware, finish="Matt") for ware in WARES)))
    resolution = resolver.resolve("show me gloss tiles")
    assert (resolution.intent.subject, values(resolution)["filter-finish"]) == ("tiles", "Gloss")


def test_a_subject_is_never_respelled_from_the_history(resolver):
    resolver.learn(on_tools(*(shopping(f"dessert {ware}") for ware in ("bowls", "forks", "plates"))))
    assert resolver.resolve("show me desert boots").intent.subject == "desert boots"


def test_list_habits_spare_a_named_item_and_a_page_of_the_past(tool_shopper):
    assert values(tool_shopper.resolve("put the Oak Hand Plane aside")) == {"action": "Save to favourites"}
    assert values(tool_shopper.resolve("open the ladder I looked at in March")) == {
        "episode": f"https://{TOOLS}/item/ladder"
    }


def test_habits_can_be_waived_for_one_request(tool_shopper):
    assert values(tool_shopper.resolve("saws but don't sort them")) == {"filter-finish": "Matt"}
    assert values(tool_shopper.resolve("saws without my usual filters")) == {}


def test_a_habit_that_is_switched_off_is_not_applied_or_offered(tool_shopper):
    tool_shopper.store.save_edit(habit(tool_shopper, "filter").model_copy(update={"enabled": False}))
    assert values(tool_shopper.resolve("show me saws")) == {"sort": CHEAPEST}
    assert [each.id for each in tool_shopper.resolve("saws in my usual finish").questions] == ["filter-finish"]


def test_a_wider_habit_does_not_bring_back_a_value_that_is_switched_off(tool_shopper):
    wide = Habit(id="wide", kind="filter", key="Surface", value="matt", site=TOOLS, confidence=0.9)
    tool_shopper.store.save_edit(wide.model_copy(update={"site": None, "scope": "everywhere"}))
    assert "wide" in [each.id for each in tool_shopper.retrieve("show me saws").habits]
    tool_shopper.store.save_edit(habit(tool_shopper, "filter").model_copy(update={"enabled": False}))
    assert "wide" not in [each.id for each in tool_shopper.retrieve("show me saws").habits]


def test_a_site_that_is_switched_off_for_a_subject_is_not_inferred_again(tool_shopper):
    off = Habit(id="no", kind="site", key="site", value=TOOLS, scope="topic", topics=["saws"], enabled=False)
    tool_shopper.store.save_edit(off)
    assert [each.id for each in tool_shopper.resolve("show me saws").questions] == ["site"]
    assert find(tool_shopper.resolve("show me ladders"), "site").value == TOOLS


def test_a_choice_that_is_seldom_made_but_always_the_same_counts_only_when_alluded_to(tool_shopper):
    seldom = {"site": TOOLS, "support": 4, "chances": 4, "confidence": 0.5, "occasional": True, "evidence": ["a"]}
    tool_shopper.store.save_edit(Habit(id="seldom", kind="filter", key="Colour", value="Teal", **seldom))
    assert "filter-colour" not in values(tool_shopper.resolve("show me saws"))
    colour = find(tool_shopper.resolve("saws in my usual colour"), "filter-colour")
    assert (colour.value, colour.confidence) == ("Teal", 0.833)


def test_a_value_before_a_filters_name_beats_the_habit_and_today_is_no_filter(tool_shopper):
    assert values(tool_shopper.resolve("saws for the satin finish today")) == {
        "filter-finish": "satin",
        "sort": CHEAPEST,
    }


@pytest.mark.parametrize("request_", ["open the first saw on my usual list", "my usual saw list", "my usual items"])
def test_the_usual_list_means_every_habit(tool_shopper, request_):
    resolution = tool_shopper.resolve(request_, start_url=f"https://{TOOLS}/")
    assert (values(resolution), resolution.questions) == ({"filter-finish": "Matt", "sort": CHEAPEST}, [])
    assert all(each.hard for each in resolution.constraints)


def test_a_split_habit_is_asked_about_once(resolver):
    resolver.learn(on_tools(*(shopping(ware, sort=["Best rated", CHEAPEST][n % 2]) for n, ware in enumerate(WARES))))
    assert values(resolver.resolve("show me saws")) == {}
    (question,) = resolver.resolve("saws in my usual order").questions
    assert sorted(question.options) == ["Best rated", CHEAPEST]
    answered = find(resolver.resolve("saws in my usual order", answers={question.id: "best rated"}), "sort")
    assert (answered.source, answered.via.raw) == ("user", "rating_desc")
    later = resolver.resolve("drills in my usual order")
    assert (values(later), later.questions) == ({"sort": "Best rated"}, [])


def test_an_answer_about_one_sort_of_thing_stays_with_it(tool_shopper):
    (question,) = tool_shopper.resolve("drills within my budget").questions
    assert find(tool_shopper.resolve("drills within my budget", answers={question.id: "$80"}), question.id).op == "lte"
    assert values(tool_shopper.resolve("a cordless drill within my budget"))[question.id] == 80
    assert tool_shopper.resolve("curtains within my budget").questions


def test_no_preference_is_an_answer(tool_shopper):
    (question,) = tool_shopper.resolve("drills from my usual brand").questions
    resolution = tool_shopper.resolve("drills from my usual brand", answers={question.id: ""})
    assert not resolution.questions
    assert question.id not in values(resolution)


def test_an_unknown_site_is_asked_for_first_and_remembered(resolver):
    assert [each.id for each in resolver.resolve("sandals in my size").questions] == ["site"]
    assert [
        each.key for each in resolver.resolve("sandals in my size", answers={"site": "shoes.example"}).questions
    ] == ["size"]
    assert find(resolver.resolve("show me sandals"), "site").value == "shoes.example"


def test_a_habit_of_everywhere_reaches_a_new_site_softly(tool_shopper):
    anywhere = Habit(
        id="h", kind="sort", key="sort", value="cheapest first", scope="everywhere", confidence=0.8, source="user"
    )
    tool_shopper.store.save_edit(anywhere)
    resolution = tool_shopper.resolve("show me teapots", start_url="https://china.example/")
    assert values(resolution) == {"sort": "cheapest first"}
    assert not find(resolution, "sort").hard


def test_a_follow_up_keeps_the_context_and_resets_the_rest(tool_shopper):
    first = tool_shopper.resolve("save the second saw under $30, best rated first")
    previous = PreviousRun(
        request="", intent=first.intent, constraints=first.constraints, final_url=f"https://{TOOLS}/item/saw"
    )
    cheaper = tool_shopper.resolve("the cheaper one", previous=previous)
    assert (cheaper.intent.goal, cheaper.intent.subject, cheaper.intent.pick) == ("open", "saw", 1)
    assert values(cheaper) == {"sort": CHEAPEST, "filter-price": 30, "filter-finish": "Matt"}
    assert values(tool_shopper.resolve("add it to my cart", previous=previous)) == {
        "episode": previous.final_url,
        "action": "Add to cart",
    }
    assert values(tool_shopper.resolve("what about drills?", previous=previous))["filter-price"] == 30
    assert "filter-price" not in values(tool_shopper.resolve("show me drills", previous=previous))


def test_a_page_that_asks_for_something_gets_the_habit_or_a_question(tool_shopper):
    needs = [Need(key="Finish", options=["Matt", "Satin"]), Need(key="Length", options=["2 m", "3 m"])]
    resolution = tool_shopper.resolve("put the Oak Hand Plane in my basket", needs=needs)
    assert values(resolution)["filter-finish"] == "Matt"
    assert [each.options for each in resolution.questions] == [["2 m", "3 m"]]


def trip(to):
    url = f"/directions?from=Canal+Street&to={to.replace(' ', '+')}"
    return ["/", fill("From", "Canal Street"), fill("To", to), url, click("Cycling", role="button"), f"{url}&mode=bike"]


def test_a_journey_is_completed_from_habits_and_an_unclear_place_is_asked(tool_shopper):
    places = ["North Gym", "Iron Gym", "Town Hall", "Rye Bakery"] * 3
    tool_shopper.learn([event for day in daily_segments(*map(trip, places), site="maps.example") for event in day])
    resolution = tool_shopper.resolve("how do I get to the velodrome")
    assert find(resolution, "site").value == "maps.example"
    assert sorted(values(resolution).values()) == ["Canal Street", "Cycling", "velodrome"]
    assert "Rye Bakery" in values(tool_shopper.resolve("directions to my usual bakery")).values()
    (question,) = tool_shopper.resolve("directions to my usual gym").questions
    assert sorted(question.options) == ["Iron Gym", "North Gym"]
    tool_shopper.resolve("directions to my usual gym", answers={question.id: "Iron Gym"})
    assert "Iron Gym" in values(tool_shopper.resolve("route to my usual gym")).values()
    assert "Rye Bakery" in values(tool_shopper.resolve("directions to my usual bakery")).values()


def test_the_first_two_episodes_show_both_preferences_though_others_share_the_words(resolver):
    days = [shopping(ware, keep=None) for ware in WARES[:4]] + [shopping(ware, sort=None) for ware in WARES[4:]]
    days = [day for pair in zip(days[:4], days[4:], strict=True) for day in pair] + [
        shopping(ware, keep=None) for ware in ("rope", "glue")
    ]
    resolver.learn(on_tools(*days)).learn(
        weekly_events("videos.example", "search: wheelbarrow race", "visit: Wheelbarrow repairs")
    )
    top = resolver.retrieve("sort wheelbarrows as I usually do and save the first").episodes[:2]
    shown = {id for episode in top for id in episode.event_ids}
    assert shown & set(habit(resolver, "sort").evidence)
    assert shown & set(habit(resolver, "terminal_action").evidence)
