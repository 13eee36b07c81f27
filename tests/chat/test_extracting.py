"""What code keeps of a model's reading of a request."""

from asusual.core.constraints import Constraint, Evidence, Intent, Lead, Need, Question, Request, Resolution
from asusual.core.habits import Choice, Habit, Rival, SiteNotes, Via
from asusual.core.history import Episode, Recalled
from asusual.core.meter import metering
from asusual.nodes.extractor.answers import habits_from_answers
from asusual.nodes.extractor.model import ModelExtractor
from asusual.nodes.retriever.model import RerankingRetriever

from support.model_cases import NOW, SITE, Base, chat_for, event
from support.model_server import Failure, model_server

EVENTS = [
    event(10, "Rigger gloves, size 9, €17.50"),
    event(50, "Pruning gloves size 9, €19"),
    event(70, "Kids' gloves size 4", gift=True),
    event(90, "Watering can, 5 l, €60"),
]
LINED = Via(param="lining", raw="wool")
HABIT = Habit(
    id="lining", kind="filter", key="Lining", value="Wool", site=SITE, via=LINED,
    support=6, chances=7, confidence=0.8, evidence=["a", "b"],
)  # fmt: skip


async def extract(reply, text="gloves in my size and budget", counted=None, habits=(), choices=(), **request):
    notes = SiteNotes(site=SITE, home_url=f"https://{SITE}/", choices=list(choices))
    evidence = Evidence(events=EVENTS, habits=list(habits), sites=[notes], leads=[Lead(site=SITE, confidence=0.9)])
    script = reply if not isinstance(reply, dict) else {"goal": "list", "subject": "gloves", "sites": [SITE]} | reply
    with model_server(extractor=script) as server:
        extractor = ModelExtractor(chat_for("extractor", server, model_retries=0), Base(counted or Resolution()))
        resolution = await extractor.extract(Request(text=text, now=NOW, **request), evidence)
    return resolution, server


def size(value="9", cites=("e1", "e2"), **fields):
    return {"words": "my size", "cites": cites, "kind": "attribute", "key": "size", "values": [value]} | fields


def cap(value, cites=("e1", "e2")):
    return {"words": "budget", "cites": cites, "kind": "filter", "key": "price", "op": "lte", "values": [value]}


def values(resolution):
    return {each.key: each.value for each in resolution.constraints if each.kind != "site"}


async def test_a_value_keeps_only_the_events_that_show_it():
    resolution, server = await extract({"add": [size(cites=["e1", "e2", "e4", "e99"]), cap("20")]})
    assert values(resolution) == {"size": 9, "price": 20}
    found = resolution.constraints[1]
    assert (found.source, found.hard, found.evidence) == ("history", True, ["event-10", "event-50"])
    assert "event-10" not in server.requests[0].user


async def test_an_unsupported_value_is_dropped_and_asked_about():
    for addition in (size("11"), size(cites=[]), size(cites=["e99"]), size("4", ["e3"]), cap("15"), cap("200")):
        resolution, _ = await extract({"add": [addition]})
        assert values(resolution) == {}, addition
        assert [question.key for question in resolution.questions] == [addition["key"]]


async def test_a_value_that_the_request_does_not_call_for_is_dropped_in_silence():
    resolution, _ = await extract({"add": [size()]}, text="show me gloves")
    assert (values(resolution), resolution.questions) == ({}, [])


async def test_a_stated_value_may_be_reworded_and_gets_the_sites_own_terms():
    order = Choice(kind="sort", key="Order", value="Price ascending", via=Via(param="o", raw="p"))
    stated = [
        {"words": "cheapest on top", "kind": "sort", "key": "sort", "values": ["price low to high"]},
        {"words": "by tomorrow", "kind": "attribute", "key": "delivery", "values": ["2031-03-15"]},
    ]
    resolution, _ = await extract({"add": stated}, text="gloves by tomorrow, cheapest on top", choices=[order])
    assert values(resolution) == {"Order": "Price ascending", "delivery": "2031-03-15"}
    assert (resolution.constraints[1].source, resolution.constraints[1].via) == ("request", order.via)


async def test_a_kept_habit_has_its_control_evidence_and_counts():
    resolution, _ = await extract({"optional": ["c1"]}, habits=[HABIT])
    kept = resolution.constraints[1]
    assert (kept.via, kept.evidence, kept.habit_id, kept.hard) == (LINED, ["a", "b"], "lining", False)
    assert "6 of" in kept.why


async def test_what_is_stated_beats_a_habit_that_the_model_also_keeps():
    stated = {"words": "fleece", "kind": "filter", "key": "lining", "values": ["fleece"]}
    resolution, _ = await extract({"required": ["c1"], "add": [stated]}, text="fleece gloves", habits=[HABIT])
    assert values(resolution) == {"lining": "fleece"}


async def test_a_weak_habit_is_not_applied_unasked_and_a_split_one_is_asked_about():
    torn = HABIT.model_copy(update={"split": True, "confidence": 0.4, "rivals": [Rival(value="Silk", support=5)]})
    unasked, _ = await extract({"optional": ["c1"]}, habits=[torn])
    alluded, _ = await extract({"required": ["c1"]}, habits=[torn])
    assert values(unasked) == values(alluded) == {}
    assert (unasked.questions, alluded.questions[0].options) == ([], ["Wool", "Silk"])


async def test_a_sort_keeps_its_direction_and_a_filter_all_its_values():
    sort = HABIT.model_copy(update={"id": "by", "kind": "sort", "key": "sort", "value": "Weight"})
    way = sort.model_copy(update={"id": "way", "key": "sort direction", "value": "desc"})
    silk = HABIT.model_copy(update={"id": "silk", "value": "Silk"})
    resolution, server = await extract({"optional": ["c1", "c2", "c3"]}, habits=[sort, way, HABIT, silk])
    assert "c4" not in server.requests[0].user
    assert {each.value for each in resolution.constraints[1:]} == {"Weight", "desc", "Wool", "Silk"}


async def test_a_stated_value_may_be_translated_but_a_bare_name_states_none():
    green = {"words": "grüne", "kind": "attribute", "key": "colour", "values": ["green"]}
    resolution, _ = await extract({"add": [green, cap("20", cites=[])]}, text="grüne Handschuhe, budget")
    assert values(resolution) == {"colour": "green"}


async def test_bounds_on_different_scales_all_stand_but_a_corrected_one_gives_way():
    bounds = [("rating", "gte", 3), ("rating", "gte", 8.5), ("reviews", "gte", 500), ("price", "lte", 60)]
    counted = [Constraint(kind="filter", key=key, op=op, value=value, source="history") for key, op, value in bounds]
    reply = {"required": ["c1", "c2", "c3", "c4"], "add": [cap("20")]}
    resolution, _ = await extract(reply, counted=Resolution(constraints=counted))
    assert sorted(each.value for each in resolution.constraints[1:]) == [3, 8.5, 20, 500]


async def test_the_users_edits_beat_the_models_inference():
    edited = Habit(id="size", kind="attribute", key="Size", value="10", site=SITE, source="user")
    off = Habit(id="size", kind="attribute", key="Size", value="9", site=SITE, enabled=False)
    assert values((await extract({"add": [size()]}, habits=[edited]))[0]) == {"Size": "10"}
    assert values((await extract({"add": [size()]}, habits=[off]))[0]) == {}
    no_cap = Habit(id="cap", kind="filter", key="Budget", op="lte", value=19, site=SITE, enabled=False, deleted=True)
    assert values((await extract({"add": [size(), cap("20")]}, habits=[no_cap]))[0]) == {"size": 9}


async def test_an_answer_to_the_models_question_is_applied_and_remembered():
    asking = {"ask": [{"key": "cuff", "text": "Which cuff?", "options": ["long", "short"]}]}
    first, _ = await extract(asking)
    answers = {first.questions[0].id: "long"}
    reworded = {"add": [{"words": "long", "kind": "attribute", "key": "cuff", "values": ["long"]}]}
    for reply in (asking, reworded, {}):
        second, _ = await extract(reply, answers=answers)
        assert (values(second), second.questions) == ({"cuff": "long"}, [])
        assert habits_from_answers(Request(text="gloves", now=NOW), second)[0].value == "long"


async def test_a_site_that_is_only_the_models_idea_is_not_a_constraint():
    guessed, _ = await extract({"sites": ["megastore.example"]})
    named, _ = await extract({"sites": ["megastore.example"]}, text="gloves from Mega Store")
    assert (guessed.constraints, guessed.questions[0].options) == ([], [SITE])
    assert (named.constraints[0].value, named.constraints[0].source) == ("megastore.example", "request")


async def test_a_look_up_in_mid_run_gives_only_what_the_page_needs():
    dropped_before = Constraint(id="filter-lining", kind="filter", key="Lining", value="Wool", source="history")
    counted = Resolution(constraints=[dropped_before], questions=[Question(id="q", text="Which size?", key="size")])
    reply = {"required": ["c1"], "add": [size(words="size")]}
    resolution, server = await extract(reply, text="order gloves", counted=counted, needs=[Need(key="size")])
    assert (values(resolution), resolution.questions) == ({"size": 9}, [])
    assert 'asks for "size"' in server.requests[0].user


async def test_without_an_answer_the_counted_resolution_stands_and_that_is_said():
    counted = Resolution(intent=Intent(goal="list", subject="counted"))
    with metering() as meter:
        resolution, _ = await extract(Failure(503), counted=counted)
    assert resolution == counted
    assert "extractor fell back" in meter.notices[0]


async def rerank(scores, reply):
    names = ["Steel trowel", "Copper trowel"]
    pages = [
        Recalled(event=event(n, name, "visit", site=None), episode_id=name, score=score, why="this week")
        for n, (name, score) in enumerate(zip(names, scores, strict=True))
    ]
    episodes = [Episode(id=name, title=name, start=NOW, end=NOW) for name in names]
    with model_server(reranker=reply) as server:
        retriever = RerankingRetriever(chat_for("reranker", server), Base(Evidence(pages=pages, episodes=episodes)))
        evidence = await retriever.retrieve(Request(text="the reddish trowel I saw", now=NOW), None)
    return [page.episode_id for page in evidence.pages], evidence.episodes[0].id, len(server.requests)


async def test_the_reranker_settles_a_close_call_and_is_not_asked_about_a_clear_one():
    assert await rerank([0.5, 0.48], {"best": [2, 7]}) == (["Copper trowel", "Steel trowel"], "Copper trowel", 1)
    assert await rerank([0.9, 0.2], {"best": [2]}) == (["Steel trowel", "Copper trowel"], "Steel trowel", 0)
