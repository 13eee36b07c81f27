"""What `recall` puts first, what it shows of it, and the questions that the history answers by itself."""

from datetime import UTC, datetime, timedelta

import pytest

from asusual import Agent
from asusual.memory.recall.episodes import recall_caveat

from support.model_server import model_server
from support.visits import item, results, visits

NOW = datetime(2025, 12, 12, 15, tzinfo=UTC)
HOME = ("https://wares.example/", "Wares")
LAMPS = ["Plain Glass Lamp", "Lumo Brass Lamp", "Arco Steel Lamp", "Nook Linen Lamp", "Tall Paper Lamp"]


def page(time, title, path):
    return {"time": f"{time}Z", "action": "visit", "url": f"https://{path}", "title": title}


def bought(day, name, price):
    return {"time": f"2025-{day}T12:00Z", "action": "purchase", "text": name, "price": price, "site": "wares.example"}


ORDERS = [
    bought("10-30", "Espresso beans 1 kg", 19),
    *(bought(f"11-{day:02}", f"Jigsaw no. {day}", 10) for day in range(1, 15)),
    bought("11-20", "Trail running sneakers", 80),
    bought("12-01", "Espresso beans 1 kg", 21),
]


def events():
    yield from visits("2025-03-03T10:00", results("lamp"), *map(item, LAMPS), HOME)
    yield page("2022-05-01T09:00", "Ferry timetable", "ferry.example/2022")
    yield page("2025-09-01T09:00", "Island ferry timetable (autumn)", "ferry.example/2025")
    yield page("2025-11-20T09:00", "Pear tart recipe", "pots.example/tart")
    yield page("2025-12-12T08:00", "Upside-down cake with a pear and some walnuts", "pots.example/cake")
    yield page("2025-06-01T09:00", "The Last of Us: a review", "games.example/1")
    yield page("2025-06-02T09:00", "清晨手冲咖啡的三个要点", "clips.example/1")
    yield page("2025-06-03T09:00", "阳台上养薄荷的心得", "clips.example/2")
    yield page("2025-06-04T09:00", "김치찌개를 맛있게 끓이는 법", "clips.example/3")
    for number in range(45):
        time = (datetime(2025, 1, 1, 20) + timedelta(days=number)).isoformat()
        title = "The night shift" if number < 44 else "A tour of a sugar factory"
        yield page(time, title, f"tube.example/watch/{number}") | {"attributes": {"channel": "Night Shift"}}
    yield from ORDERS


@pytest.fixture(scope="module", params=["embedded", "servers"])
def kim(request, tmp_path_factory):
    servers = {"database_url": "postgres", "chroma_url": "chroma"} if request.param == "servers" else {}
    urls = {setting: request.getfixturevalue(server).url for setting, server in servers.items()}
    with Agent(home=tmp_path_factory.mktemp("home"), **urls) as agent:
        agent.memory("recalling").add(events())
        yield agent


def recall(agent, request, k=3):
    return agent.memory("recalling").recall(request, k, NOW)


@pytest.mark.parametrize(
    ("request_", "first"),
    [
        ("brass lamp", "p/lumo-brass-lamp"),
        ("fabric lighting", "p/nook-linen-lamp"),
        ("ferry timetable", "/2025"),
        ("pear recipe this morning", "/cake"),
        ("the last Night Shift video I watched", "/44"),
        ("the last night shift video", "/44"),
        ("the first Night Shift video I watched", "/0"),
        ("the last of us", "games.example/1"),
        ("咖啡", "clips.example/1"),
        ("薄荷怎么养", "clips.example/2"),
        ("김치찌개", "clips.example/3"),
    ],
)
def test_the_page_that_matched_comes_first(kim, request_, first):
    found = recall(kim, request_)
    assert found[0].matches[0].url == found[0].urls[0] and found[0].urls[0].endswith(first)
    assert recall_caveat(found) is None


def test_only_the_pages_that_matched_are_matches_and_no_address_is_lost(kim):
    found = recall(kim, "brass lamp")[0]
    assert [event.title for event in found.matches] == ["Lumo Brass Lamp | Wares"]
    assert len(found.urls) == len(found.event_ids)


@pytest.mark.parametrize("request_", ["mortgage rates", "自行车"])
def test_it_says_when_nothing_fits(kim, request_):
    assert not any(episode.fits or episode.matches for episode in recall(kim, request_))


@pytest.mark.parametrize(
    "request_", ["ferry timetable yesterday", "the ferry timetable I saw this morning", "yesterday"]
)
def test_it_says_when_nothing_falls_on_the_day(kim, request_):
    assert "day or time that you named" in recall_caveat(recall(kim, request_))


def test_a_question_about_the_history_gets_every_entry_of_its_time(kim):
    def answer(question):
        return kim.resolve(question, user="recalling", now=NOW).answer

    november = answer("what did I order in November?")
    assert "15 entries" in november and november.count("\n- ") == 15 and "Espresso" not in november
    assert answer("when did I last buy espresso beans?").splitlines()[1].startswith("- 1 December 2025")
    assert answer("what did I search for last March?").splitlines()[0] == "I found 1 entry in your history:"
    exact, _, similar = answer("what shoes did I buy?").partition("may be what you mean")
    assert "no such entry" in exact and "sneakers" in similar and "Jigsaw" not in similar


def test_a_model_is_given_every_entry_with_its_price_and_no_browser_opens():
    reading = {"goal": "recall", "answer": "220 in all."}
    with model_server(extractor=reading) as server, Agent(**server.settings, ingest_model="none") as agent:
        agent.memory().add(ORDERS)
        result = agent.run("how much did I pay in November 2025?")
    assert (result.status, result.answer, result.steps) == ("done", "220 in all.", [])
    assert "found 15 entries:" in server.requests[0].user and server.requests[0].user.count("”, 10.00") == 14


def work(day, title, kind, **more):
    return page(f"2025-11-{day:02}T20:00", title, f"works.example/{kind}/{day}") | {"attributes": {"kind": kind}} | more


def test_a_question_is_answered_with_the_kind_of_work_that_it_is_about(agent):
    works = [work(3, "Low Tide", "song"), work(4, "The Quarry", "film", rating=4), work(5, "Salt Roads", "book")]
    agent.memory().add([*works, page("2025-11-06T09:00", "Pear tart", "pots.example/1"), *ORDERS[-2:]])

    def listed(question):
        answer = agent.resolve(question, now=NOW).answer.partition("These lack")[0]
        return [line.split("“")[1].split("”")[0] for line in answer.splitlines() if line.startswith("- ")]

    expected = {
        "what did I listen to in November?": ["Low Tide"],
        "what did I watch in November?": ["The Quarry"],
        "which books did I read in November?": ["Salt Roads"],
        "which films did I rate?": ["The Quarry"],
        "what did I listen to in December?": [],
        "have I ever bought espresso beans?": ["Espresso beans 1 kg"],
    }
    assert {question: listed(question) for question in expected} == expected


def test_a_page_that_was_disliked_is_gone_back_to_only_if_no_other_fits(agent):
    agent.memory().add([work(3, "Choosing a kayak", "video"), work(9, "Kayak and canoe myths", "video", liked=False)])
    assert recall_first(agent, "the kayak video I watched") == "https://works.example/video/3"
    assert recall_first(agent, "the canoe video I watched") == "https://works.example/video/9"


def recall_first(agent, request):
    return agent.memory().recall(request, k=1, now=NOW)[0].urls[0]
