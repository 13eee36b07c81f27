from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from asusual import Agent

from support.visits import item, results, visits

ZONE = ZoneInfo("Asia/Tokyo")
NOW = datetime(2025, 4, 25, 15, 30, tzinfo=ZONE)  # a Friday


def thread(number, title):
    return f"https://talk.example/t/{title.lower().replace(' ', '-')}/{number}", f"{title} - Talk Forum"


def route(start, end, more=""):
    return f"https://maps.example/directions?from={start}&to={end}{more}", "Maps"


def recipe(name):
    return f"https://pots.example/recipes/{name.lower().replace(' ', '-')}", f"{name} – Pots"


HOME = ("https://wares.example/", "Wares")
DIARY = {
    "2025-02-14T20:00": [HOME, results("desk lamp"), item("Lumo Brass Desk Lamp")],
    "2025-03-03T09:00": [recipe("Slow Lentil Soup")],
    "2025-03-04T10:00": [route("Harbour", "Zoo"), route("Harbour", "Zoo", "&mode=walking")],
    "2025-03-11T08:30": [
        ("https://stay.example/hotel/4411/casa-azul-porto", "Hotel Casa Azul Porto | Stay", "Book now"),
    ],
    "2025-03-11T21:00": [recipe("Quick Tomato Soup")],
    "2025-03-12T12:00": [results("suitcase"), item("Roam Hard Shell Suitcase")],
    "2025-03-20T18:00": [("https://stay.example/hotel/9120/grand-ribeira", "Hotel Grand Ribeira Porto | Stay")],
    "2025-03-27T19:00": [recipe("Smoky Pumpkin Soup")],
    "2025-04-12T11:00": [
        ("https://talk.example/latest", "Latest - Talk Forum"),
        thread(101, "Bees swarming in April"),
        thread(102, "Fixing a wobbly fence post"),
        thread(103, "Which saw for plywood"),
    ],
    "2025-04-19T16:00": [
        HOME,
        results("tent"),
        results("tent", "&sort=price_asc"),
        item("Ridge Two Person Tent"),
        item("Alpine Ultralight Solo Tent", "Add to wish list"),
        (
            "https://wares.example/p/alpine-ultralight-solo-tent/reviews",
            "Reviews | Alpine Ultralight Solo Tent | Wares",
        ),
        item("Family Tunnel Camping Tent"),
    ],
    # Still Monday in UTC.
    "2025-04-22T07:00": [results("floor lamp"), item("Arco Steel Floor Lamp")],
    "2025-04-23T13:00": [results("trainers"), item("Swift Trail Running Sneakers")],
    "2025-04-24T08:00": [
        route("Museum", "Airport"),
        route("Museum", "Airport", "&mode=transit"),
        route("Museum", "Stadium", "&mode=transit"),
    ],
    "2025-04-24T19:00": [results("rug"), results("rug", "&color=blue"), results("rug", "&color=blue&sort=newest")],
    "2025-04-24T22:00": [results("bedside lamp"), item("Nook Linen Bedside Lamp")],
}


@pytest.fixture(scope="module", params=["embedded", "servers"])
def history(request, tmp_path_factory):
    servers = {"database_url": "postgres", "chroma_url": "chroma"} if request.param == "servers" else {}
    urls = {setting: request.getfixturevalue(server).url for setting, server in servers.items()}
    with Agent(home=tmp_path_factory.mktemp("home"), **urls) as agent:
        memory = agent.memory("kim")
        memory.add(event for start, pages in DIARY.items() for event in visits(start, *pages, zone=ZONE))
        memory.add(
            [{"time": "2025-03-27T03:00:00Z", "action": "purchase", "site": "tix.example", "text": "Opera tickets"}]
        )
        yield memory._store


@pytest.mark.parametrize(
    ("request_", "ending"),
    [
        ("open the lamp I saw on Tuesday", "arco-steel-floor-lamp"),
        ("the lamp I was checking out on Valentine's Day, add it to my basket", "lumo-brass-desk-lamp"),
        ("how much was that lamp I looked at last night?", "nook-linen-bedside-lamp"),
        ("reopen the last lamp I viewed", "nook-linen-bedside-lamp"),
        ("not the last lamp I looked at, the one before that", "arco-steel-floor-lamp"),
        ("take me to the very first lamp I looked at", "lumo-brass-desk-lamp"),
        ("those shoes I saw two days ago", "swift-trail-running-sneakers"),
        ("what was I looking at on Wednesday?", "swift-trail-running-sneakers"),
        ("the soup recipe I read in early March", "slow-lentil-soup"),
        ("the soup I found the day I booked the hotel", "quick-tomato-soup"),
        ("the recipe I opened on the same day that I bought the opera tickets", "smoky-pumpkin-soup"),
        ("I booked a hotel last month. Find the recipe I read that evening", "quick-tomato-soup"),
        ("what did I look at the day after I reserved the hotel?", "roam-hard-shell-suitcase"),
        ("show the hotel I booked", "casa-azul-porto"),
        ("show the hotel I looked at but didn't book", "grand-ribeira"),
        ("the second thread I read two weekends ago", "/102"),
        ("the post I opened just before the one about plywood", "/102"),
        ("after reading about bees I opened another discussion, bring it up", "/102"),
        ("I was reading about a fence, then I went to some other thread. Open that one", "/103"),
        ("the tent I saved last weekend", "alpine-ultralight-solo-tent"),
        ("the first tent I clicked on last Saturday", "ridge-two-person-tent"),
        ("the tent I looked at after the Alpine one", "family-tunnel-camping-tent"),
        ("the reviews I read of that tent", "/reviews"),
        ("go back to my tent search", "q=tent&sort=price_asc"),
        ("the list I had up yesterday evening around 7pm", "color=blue&sort=newest"),
        ("I was browsing rugs yesterday, take me back there", "color=blue&sort=newest"),
        ("the directions to the airport that I looked up", "to=Airport&mode=transit"),
        ("yesterday's route again please", "to=Stadium&mode=transit"),
        ("the route I planned last month", "to=Zoo&mode=walking"),
    ],
)
def test_the_page_meant_is_singled_out(history, request_, ending):
    assert history.pages_meant(request_, NOW)[0].event.url.endswith(ending)


@pytest.mark.parametrize(
    "request_",
    [
        "find me a lamp",
        "the lamp I saw on Monday",
        "the guitar I looked at yesterday",
        "the tent I saw in January",
        "the fifth thread I read two weekends ago",
        "the soup I read about the day I rented a car",
        "the thread I read yesterday",
    ],
)
def test_no_page_is_offered_when_none_fits(history, request_):
    assert history.pages_meant(request_, NOW) == []


@pytest.fixture(scope="module")
def furniture(tmp_path_factory):
    """Two pages, and then more near misses than a search looks at."""
    wanted = ["Alder Steel Bench, grey", "Corin Steel Stool, grey"]
    later = [
        f"{line} {thing}, {colour}"
        for line in ("Brisa", "Dalby", "Elma", "Fenn", "Galen", "Harlo", "Isla", "Juno")
        for thing in ("Pine Bench", "Steel Desk", "Steel Stool")
        for colour in ("green", "black", "white", "navy", "pink", "red", "beige")
    ]
    with Agent(home=tmp_path_factory.mktemp("home")) as agent:
        memory = agent.memory()
        days = (str(NOW.date() - timedelta(days=200 - number)) for number in range(200))
        memory.add(
            event for day, name in zip(days, [*wanted, *later], strict=False) for event in visits(day, item(name))
        )
        yield memory._store


@pytest.mark.parametrize(
    ("request_", "title"),
    [("the last steel bench I looked at", "Alder Steel Bench"), ("the gray steel stool I saw", "Corin Steel Stool")],
)
def test_a_page_is_told_from_newer_ones_that_differ_in_one_word(furniture, request_, title):
    assert furniture.pages_meant(request_, NOW)[0].event.title.startswith(title)


def test_two_pages_that_fit_alike_score_alike(history):
    first, second, *_ = history.pages_meant("the hotel I looked at in March", NOW)
    assert first.score - second.score < 0.1


def test_recall_follows_a_time_cue_and_a_second_hop(history):
    assert "Brass" in history.recall("lamp in February", 1, NOW)[0].title
    assert "Tomato" in history.recall("the soup I found the day I booked the hotel", 1, NOW)[0].title
    assert {episode.start.astimezone(ZONE).day for episode in history.recall("yesterday", 3, NOW)} == {24}
