"""What the extractor's model is shown, and what code keeps of its reading."""

from datetime import timedelta

import pytest

from asusual.core.constraints import (
    Constraint,
    Evidence,
    Intent,
    MemorySearch,
    Need,
    PreviousRun,
    Request,
    Resolution,
    SiteCandidate,
)
from asusual.core.events import Target
from asusual.core.habits import Habit, RivalValue, SiteChoice, SiteNotes, Via
from asusual.core.history import Episode, EpisodeTrail, RecalledPage
from asusual.core.runs.usage import metering
from asusual.nodes.extractor.answers import habits_from_answers
from asusual.nodes.extractor.model.extractor import ModelExtractor
from asusual.nodes.retriever.model import RerankingRetriever

from support.model_cases import NOW, SITE, FixedRole, chat_for, event
from support.model_server import Failure, model_server

EVENTS = [
    event(90, "Rigger gloves, size 9, €17.50"),
    event(70, "Pruning gloves size 9, €19"),
    event(50, "Kids' gloves size 4", gift=True),
    event(10, "Watering can, 5 l, €60"),
]
HABIT = Habit(
    id="lining", kind="filter", key="Lining", value="Wool", site=SITE, via=Via(param="lining", raw="wool"),
    support=6, chances=6, confidence=0.8, evidence=["a", "b"],
)  # fmt: skip
NOTE = "Please leave it in the porch.\n" + "The dog is friendly, but do shut the gate. " * 20 + "Thanks"


def checkout(days_ago):
    steps = [
        ("visit", "/gloves/rigger", {"title": "Rigger gloves"}),
        ("uncheck", "/checkout", {"target": Target(role="checkbox", name="Send me offers")}),
        ("type", "/checkout", {"target": Target(role="textbox", name="Note"), "value": NOTE}),
    ]
    events = [event(days_ago, None, action, url=f"https://{SITE}{path}", **more) for action, path, more in steps]
    events = [each.model_copy(update={"id": f"{each.id}-{n}"}) for n, each in enumerate(events)]
    return EpisodeTrail(episode_id=f"checkout-{days_ago}", events=events)


def known(choices=(), **fields):
    notes = SiteNotes(site=SITE, home_url=f"http://www.{SITE}/", choices=list(choices))
    return Evidence(
        **{"events": EVENTS, "sites": [notes], "leads": [SiteCandidate(site=SITE, confidence=0.9)]} | fields
    )


@pytest.fixture(scope="module")
def server():
    with model_server() as started:
        yield started


@pytest.fixture
async def extract(server):
    chat = chat_for("extractor", server, model_retries=0)
    by_rule = Resolution(
        intent=Intent(goal="list", subject="by rule"),
        constraints=[Constraint(kind="filter", key="guess", value="17th")],
    )

    async def run(reply, text="gloves in my size and budget", evidence=None, **request):
        usual = {"goal": "list", "subject": "gloves", "sites": [SITE]}
        server.scripts["extractor"] = usual | reply if isinstance(reply, dict) else reply
        request = Request(text=text, now=NOW, **request)
        return await ModelExtractor(chat, FixedRole(by_rule)).extract(request, evidence or known())

    return run


def wants(key, *values, basis="alluded", cites=(), **fields):
    return {"words": f"my {key}", "basis": basis, "cites": cites, "key": key, "values": values} | fields


def size(value="9", cites=("e1", "e2"), **fields):
    return wants("size", value, cites=cites, **fields)


def cap(value):
    return wants("price", value, cites=["e1", "e2"], kind="filter", op="lte")


def values(resolution):
    return {each.key: each.value for each in resolution.constraints if each.kind != "site"}


async def test_a_value_keeps_only_the_events_that_show_it(extract):
    resolution = await extract({"constraints": [size(cites=["e1", "e2", "e4", "e99"]), cap("20")]})
    assert values(resolution) == {"size": 9, "price": 20}
    found = resolution.constraints[1]
    assert (found.source, found.hard, found.evidence) == ("history", True, ["event-90", "event-70"])


async def test_an_unsupported_value_is_dropped_and_asked_about(extract):
    passed_off = size(cites=[], basis="stated")
    for each in (size("11"), size(cites=[]), size(cites=["e99"]), size("4", ["e3"]), cap("15"), cap("200"), passed_off):
        resolution = await extract({"constraints": [each]})
        assert values(resolution) == {}, each
        assert [question.key for question in resolution.questions] == [each["key"]]


async def test_an_unspoken_choice_is_soft_and_has_to_recur(extract):
    once = wants("volume", "5", cites=["e4"], basis="unspoken")
    resolution = await extract({"constraints": [size(cites=["e1"], basis="unspoken"), once]}, "gloves")
    assert (values(resolution), resolution.constraints[1].hard, resolution.questions) == ({"size": 9}, False, [])


async def test_what_is_stated_stays_as_given_and_gets_only_its_own_control(extract):
    choices = [
        SiteChoice(kind="sort", key="Order", value="Price ascending", via=Via(param="o", raw="p")),
        SiteChoice(kind="filter", key="Cuff", value="Green", via=Via(param="cuff", raw="g")),
    ]
    stated = [
        wants("sort", "Price ascending", basis="stated", words="billigste zuerst", kind="sort"),
        wants("colour", "green", basis="stated", words="grüne"),
        wants("grade", "B", basis="stated", words="Klasse B oder besser", op="gte"),
        wants("postcode", "01067", basis="stated", words="01067", kind="location"),
    ]
    text = "grüne Handschuhe nach 01067, Klasse B oder besser, billigste zuerst"
    found = (await extract({"constraints": stated}, text, known(choices))).constraints[1:]
    assert [each.describe() for each in found] == [
        "Order: Price ascending", "colour: green", "grade: at least B", "postcode: 01067",
    ]  # fmt: skip
    assert [each.via for each in found] == [choices[0].via, None, None, None]
    assert {each.source for each in found} == {"request"}


async def test_a_cited_habit_has_its_control_and_gives_way_to_what_is_stated(extract, server):
    evidence = known(habits=[HABIT.model_copy(update={"occasional": True, "confidence": 0.5})])
    usual = wants("Lining", cites=["h1"], basis="unspoken")
    kept = (await extract({"constraints": [usual]}, "gloves", evidence)).constraints[1]
    assert (kept.via, kept.evidence, kept.habit_id, kept.hard) == (HABIT.via, ["a", "b"], "lining", False)
    assert "6 of 6" in server.requests[-1].user
    fleece = wants("lining", "fleece", basis="stated", words="fleece")
    assert values(await extract({"constraints": [usual, fleece]}, "fleece gloves", evidence)) == {"lining": "fleece"}


async def test_a_split_habit_is_asked_about_unless_its_rival_is_another_control(extract):
    def torn(via):
        update = {"split": True, "rivals": [RivalValue(value="Silk", support=5, via=via)]}
        return known(habits=[HABIT.model_copy(update=update)])

    reply, rival = {"constraints": [wants("Lining", "Wool", cites=["h1"])]}, Via(param="lining", raw="silk")
    asked = await extract(reply, evidence=torn(rival))
    assert (values(asked), asked.questions[0].options) == ({}, ["Wool", "Silk"])
    assert values(await extract(reply, evidence=torn(Via(role="link", name="Silk")))) == {"Lining": "Wool"}


async def test_a_sort_keeps_its_direction(extract):
    sort = HABIT.model_copy(update={"id": "by", "kind": "sort", "key": "sort", "value": "Weight"})
    way = sort.model_copy(update={"id": "way", "key": "sort direction", "value": "desc"})
    resolution = await extract({"constraints": [wants("sort", cites=["h1"])]}, evidence=known(habits=[sort, way]))
    assert values(resolution) == {"sort": "Weight", "sort direction": "desc"}


async def test_a_habit_alone_does_not_turn_looking_into_acting(extract):
    keep = HABIT.model_copy(update={"kind": "terminal_action", "key": "action", "value": "Add to basket"})
    for basis, goal, kept in (("unspoken", "list", {}), ("alluded", "act", {"action": "Add to basket"})):
        reply = {"constraints": [wants("action", cites=["h1"], basis=basis)]}
        resolution = await extract(reply, evidence=known(habits=[keep]))
        assert (resolution.intent.goal, values(resolution)) == (goal, kept)


async def test_an_unticked_box_and_a_habitual_text_come_from_the_trails(extract, server):
    evidence = known(trails=[checkout(30), checkout(9)])
    box = wants("Send me offers", "off", cites=["e2"], basis="unspoken")
    reply = {"goal": "form", "trails": ["t2"], "constraints": [box, wants("Note", NOTE, cites=["t1"])]}
    resolution = await extract(reply, "order with my note", evidence)
    assert values(resolution) == {"Note": NOTE, "Send me offers": "off"}
    assert [each.via and each.via.name for each in resolution.constraints[1:]] == ["Note", None]
    assert resolution.episode_ids == ["checkout-9"]
    assert NOTE.replace("\n", "\\n") in server.requests[-1].user
    assert values(await extract({"constraints": [box | {"values": ["on"]}]}, "order", evidence)) == {}


async def test_a_page_pointed_back_to_brings_its_title_site_and_trail(extract):
    reply = {"goal": "revisit", "sites": [], "constraints": [wants("page", kind="episode", cites=["e1"])]}
    resolution = await extract(reply, "those gloves again", known(trails=[checkout(9)]))
    site, page = resolution.constraints
    assert (site.value, page.value, page.title) == (SITE, f"https://{SITE}/gloves/rigger", "Rigger gloves")
    assert resolution.episode_ids == ["checkout-9"]
    assert [each.id for each in (await extract(reply)).questions] == ["episode"]


async def test_the_users_edits_beat_the_models_inference(extract):
    edited = Habit(id="size", kind="attribute", key="Size", value="10", site=SITE, source="user")
    off = Habit(id="size", kind="attribute", key="Size", value="9", site=SITE, enabled=False)
    no_cap = Habit(id="cap", kind="filter", key="Budget", op="lte", value=19, site=SITE, enabled=False, deleted=True)
    for habit, kept in ((edited, {"Size": "10", "price": 20}), (off, {"price": 20}), (no_cap, {"size": 9})):
        assert values(await extract({"constraints": [size(), cap("20")]}, evidence=known(habits=[habit]))) == kept


async def test_an_answer_to_the_models_question_is_applied_and_remembered(extract):
    asking = {"ask": [{"key": "cuff", "text": "Which cuff?", "options": ["long", "short"]}]}
    answers = {(await extract(asking)).questions[0].id: "long"}
    for reply in (asking, {"constraints": [wants("cuff", "long", basis="stated", words="long")]}, {}):
        second = await extract(reply, answers=answers)
        assert (values(second), second.questions) == ({"cuff": "long"}, [])
        assert habits_from_answers(Request(text="gloves", now=NOW), second)[0].value == "long"


async def test_a_follow_up_keeps_what_it_cites_of_the_last_request(extract):
    red = Constraint(kind="filter", key="colour", value="red", source="request")
    turn = PreviousRun(request="red gloves", intent=Intent(goal="list", subject="gloves"), constraints=[red])
    resolution = await extract({"constraints": [wants("colour", cites=["p1"])]}, "and boots?", previous=turn)
    assert values(resolution) == {"colour": "red"}


async def test_a_site_that_is_only_the_models_idea_is_not_a_constraint(extract):
    guessed = await extract({"sites": ["megastore.example"]})
    named = await extract({"sites": ["megastore.example"]}, "gloves from Mega Store")
    assert (guessed.constraints, guessed.questions[0].options) == ([], [SITE])
    assert (named.constraints[0].value, named.constraints[0].source) == ("megastore.example", "request")


@pytest.mark.parametrize(
    "host, text, is_named",
    [
        ("x.example", "gloves on netflix.example", False),
        ("calendar.other.example", "add it to my calendar", False),
        ("x.example", "gloves on www.x.example.", True),
        ("calendar.acme.example", "add it to my Acme calendar", True),
    ],
)
async def test_a_site_is_named_only_by_its_whole_host_or_its_own_name(extract, host, text, is_named):
    resolution = await extract({"sites": [host]}, text)
    assert any(each.value == host for each in resolution.constraints) == is_named


async def test_the_starting_address_is_on_the_settled_site_or_else_public(extract):
    async def start(url, evidence, sites=(SITE,)):
        return (await extract({"start_url": url, "sites": sites}, evidence=evidence)).intent.start_url

    assert await start("/find?q=gloves&lining=wool", known(habits=[HABIT])) == f"http://www.{SITE}/find?q=gloves"
    assert await start("https://other.example/find", known()) is None
    assert await start("https://other.example/find?q=gloves", Evidence(), []) == "https://other.example/find?q=gloves"
    assert await start("https://other.example/find?q=size+9", known(), []) == "https://other.example/"
    for private in ("http://127.0.0.1:9/", "printer.local", "javascript:void(0)", "http://["):
        assert await start(private, Evidence(), []) is None


async def test_with_no_history_only_the_request_is_sent_and_the_intent_is_the_models(extract, server):
    reply = {"goal": "other", "sites": [], "subject": "", "count": 3, "condition": "any is unread"}
    reply |= {"outcomes": ["The top three are starred"], "search": [{"text": "stars"}]}
    resolution = await extract(reply, "star the top three if any is unread", Evidence(), start_url=f"https://{SITE}/")
    intent = resolution.intent
    assert (intent.count, intent.condition, intent.outcomes) == (3, "any is unread", ["The top three are starred"])
    assert (resolution.questions, resolution.searches, resolution.constraints[0].value) == ([], [], SITE)
    assert [line.split(":")[0] for line in server.requests[-1].user.splitlines()] == ["Today", "Request", "Start at"]
    assert "trails (" not in server.requests[-1].system


async def test_a_question_about_the_history_is_answered_and_changes_nothing(extract):
    resolution = await extract(
        {"goal": "recall", "answer": "Yes, twice.", "constraints": [size()]}, "did I buy gloves?"
    )
    assert (resolution.answer, resolution.intent.read_only, resolution.constraints) == ("Yes, twice.", True, [])


async def test_the_model_may_search_again_but_not_for_the_same_or_for_ever(extract):
    reply = {"search": [{"text": "boots", "since": "2031-03-13", "until": "2031-03-13"}, {"since": "some day"}]}
    day = NOW.replace(day=13, hour=0)
    searches = (await extract(reply)).searches
    assert searches == [MemorySearch(text="boots", since=day, until=day + timedelta(days=1))]
    assert (await extract(reply, searches=searches)).searches == (await extract(reply, may_search=False)).searches == []


async def test_a_site_taken_from_the_list_is_searched_for_its_habits(extract):
    other = SiteNotes(site="outfitter.example", home_url="https://outfitter.example/shop")
    resolution = await extract({"sites": [other.site]}, evidence=known(other_sites=[other]))
    assert [each.site for each in resolution.searches] == [other.site]


async def test_a_look_up_in_mid_run_gives_only_what_the_page_needs(extract, server):
    needs = [Need(key="size", options=["8", "9"])]
    found = await extract({"constraints": [size(), cap("20")]}, "order gloves", needs=needs)
    assert (values(found), found.questions) == ({"size": 9}, [])
    assert 'asks for "size"' in server.requests[-1].user
    [question] = (await extract({}, "order gloves", needs=needs)).questions
    assert question.options == ["8", "9"]
    assert values(await extract({}, "order gloves", needs=needs, answers={question.id: "8"})) == {"size": "8"}


async def test_the_rules_are_heard_only_if_the_model_gives_no_answer(extract, server):
    assert values(await extract({})) == {}
    assert "17th" not in server.requests[-1].user
    with metering() as meter:
        assert (await extract(Failure(503))).intent.subject == "by rule"
    assert "read your request without the model" in meter.notices[0]


async def rerank(scores, reply):
    names = ["Steel trowel", "Copper trowel"]
    pages = [
        RecalledPage(event=event(n, name, "visit", site=None), episode_id=name, score=score, why="this week")
        for n, (name, score) in enumerate(zip(names, scores, strict=True))
    ]
    episodes = [Episode(id=name, title=name, start=NOW, end=NOW) for name in names]
    with model_server(reranker=reply) as server:
        retriever = RerankingRetriever(
            chat_for("reranker", server), FixedRole(Evidence(pages=pages, episodes=episodes))
        )
        evidence = await retriever.retrieve(Request(text="the reddish trowel I saw", now=NOW), None)
    return [page.episode_id for page in evidence.pages], evidence.episodes[0].id, len(server.requests)


async def test_the_reranker_settles_a_close_call_and_is_not_asked_about_a_clear_one():
    assert await rerank([0.5, 0.48], {"best": [2, 7]}) == (["Copper trowel", "Steel trowel"], "Copper trowel", 1)
    assert await rerank([0.9, 0.2], {"best": [2]}) == (["Steel trowel", "Copper trowel"], "Steel trowel", 0)
