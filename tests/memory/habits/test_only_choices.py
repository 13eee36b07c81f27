"""A parameter is a habit only if the history shows it being chosen, or its meaning is plain."""

from datetime import timedelta
from urllib.parse import unquote_plus, urlsplit

import pytest

from asusual.memory.habits.cross_site import generalise_habits
from asusual.memory.habits.learn import learn_site

from support.segments import PAUSE, SITE, click, daily_segments, fill, real_urls, select

THINGS = ["rope", "violin", "sandals", "printer"]


@pytest.fixture
def learn(embedder):
    def learn(*steps, pause=PAUSE):
        """`{q}` is each day's search, `{n}` a number that changes daily, and `{t}` a token."""

        def on(day, step):
            if isinstance(step, tuple):
                return tuple(on(day, each) for each in step)
            return step.format(q=THINGS[day], n=7001 + day, t=f"x{day}a1b2c3d4e5") if isinstance(step, str) else step

        days = ([on(day, step) for step in steps] for day in range(len(THINGS)))
        return learn_site(SITE, daily_segments(*days, pause=pause), embedder)

    return learn


def params(learning):
    return {habit.via.param for habit in learning.habits}


@pytest.mark.parametrize(
    "steps",
    [
        ["/post/?tab=wk&fresh#inbox"],
        ["/story/{n}?section=front&region=TopBar&type=teaser"],
        ["/authorize?scope=profile&display=popup&state=sent&max_age=3600"],
        ["/hotels?q={q}&dest=1000001&rooms=1&currency=EUR&view=grid"],
        ["/land?brand=Norda&city=Ghent&browser=Mobile&isp=Telecom&maker=Orbit&build=fourteen"],
        ["/photo?pic_id={n}&kind=3", "/photo?pic_id=9{n}&kind=3&wide=1"],
        ["/accounts", "/accounts?panel=transfer"],
        ["/s?q={q}", "/s?q={q}&start=10&vx=N"],
        ["/s?q={q}", "/s?q={q}&trail={t}&vx=N&rail=top"],
        ["/s?q={q}", "/item/{n}?q={q}", "/item/{n}?q={q}&vx=1"],
        ["/s?q={q}", "/s?q={q}&page=2&sort=popular&shown=36"],
        ["/s?q={q}", "/s?q={q}&vx=2", "/s?q={q}&vx=3"],
        ["/s?q={q}", "/s?q={q}#viewer=tiles"],
        ["/s?q={q}", "/s?q={q}&view=detail&id={t}"],
        ["/search/top?q={q}"],
        ["/clip/{n}?sort=oldest"],
        ["/topic?page=2", "/topic#unread"],
        ["/sheet/{n}", "/sheet/{n}?tab=t.0"],
        ["/", "/trending"],
        ["/", click("Shelves"), "/shelves?data=shelf"],
        ["/tickets?page=1", click("New Ticket"), "/tickets/new"],
        ["/tickets?page=1", ("/tickets/new", "New Ticket - Desk")],
    ],
)
def test_what_a_site_puts_in_an_address_is_neither_a_habit_nor_a_known_choice(learn, steps):
    learning = learn(*steps)
    assert (learning.habits, learning.notes.choices) == ([], [])


@pytest.mark.parametrize(
    ("steps", "chosen"),
    [
        (["/s?q={q}&vx=N", "/s?q={q}&vx=N&wf=3"], {"wf"}),
        (["/s?q={q}", "/s?q={q}&wf=k_9:4410023&trail={t}&node=4410020&ref=side"], {"wf"}),
        (["/s?q={q}", "/s?q={q}&wf=age:y&stamp=k{n}:{n}&ref=side"], {"wf"}),
        (["/s?q={q}", "/s?q={q}&wf=pics&vx=N&wide=360&ref=side"], {"wf"}),
        (["/tickets", "/tickets?type=bug"], {"type"}),
        (["/tickets", ("/tickets/new", "New tickets")], {"path"}),
        (["/report", "/report?interval=quarter", "/ledger?interval=quarter"], {"interval"}),
        (["/", select("Region", "North"), click("Go", role="button"), "/s?wf=3"], {"wf"}),
        ([("/s?q={q}", "{q}"), "/", ("/s?q={q}&wf=walnut", "{q} in walnut")], {"wf"}),
        (["/s?q={q}&colour=teal&sort=oldest&vx=N"], {"colour", "sort"}),
        (["/lamps?price_max=40"], {"price_max"}),
    ],
)
def test_a_parameter_counts_when_it_is_seen_being_chosen_or_is_plain(learn, steps, chosen):
    assert params(learn(*steps)) == chosen


def test_what_appears_before_anybody_could_have_chosen_it_does_not_count(learn):
    assert not learn("/s?q={q}", "/s?q={q}&wf=3", pause=timedelta(seconds=5)).habits
    assert not learn("/s?q={q}", "/s?q={q}&sort=oldest", pause=timedelta(seconds=1)).habits


def test_what_a_list_always_comes_with_is_its_default_where_other_choices_are_seen_being_made(learn):
    assert params(learn("/s?q={q}&price_max=9999", "/s?q={q}&price_max=9999&colour=teal")) == {"colour"}


def test_a_hidden_field_that_comes_with_any_choice_is_none(embedder):
    days = [[f"/s?q={q}", f"/s?q={q}&set_filter=1&colour={'teal' if at else 'grey'}"] for at, q in enumerate(THINGS)]
    assert params(learn_site(SITE, daily_segments(*days), embedder)) == {"colour"}


def test_the_search_address_keeps_only_what_every_search_had(learn):
    notes = learn("/", fill("Search", "x"), "/s?q={q}&half={q}&shelf=goods&vx={n}").notes
    assert notes.search_url == f"https://{SITE}/s?q={{query}}&shelf=goods"


@pytest.mark.parametrize(
    ("pair", "opaque"),
    [
        ("wf=3", True),
        ("brand=4410", True),
        ("sort=7", True),
        ("wf=k_9:4410023", True),
        ("WF_X=1", True),
        ("wf=walnut", False),
        ("size=43", False),
        ("in_stock=1", False),
        ("price=10-40", False),
    ],
)
def test_a_code_is_opaque_and_does_not_carry_to_other_sites(learn, pair, opaque):
    (habit,) = learn("/s?q={q}", f"/s?q={{q}}&{pair}").habits
    assert habit.opaque == opaque
    assert not (opaque and generalise_habits([habit, habit.model_copy(update={"site": "b.example"})]))


def test_most_choices_of_real_sites_are_learned_and_little_else(embedder):
    wanted = found = noisy = 0
    for url, choices, noise in real_urls():
        full = urlsplit(url)._replace(scheme="", netloc="")
        kept = [pair for pair in full.query.split("&") if unquote_plus(pair.partition("=")[0]) in noise]
        kept += [
            pair
            for pair in full.query.split("&")
            if pair not in kept and not any(raw in unquote_plus(pair).partition("=")[2] for _, raw in choices)
        ]
        day = [full._replace(query="&".join(kept)).geturl(), full.geturl()]
        vias = [habit.via for habit in learn_site(SITE, daily_segments(day, day, day), embedder).habits]
        wanted += len(choices)
        found += sum(any(raw in via.raw for via in vias) for _, raw in choices)
        noisy += any(via.param in noise for via in vias)
    assert found / wanted >= 0.85
    assert noisy / len(real_urls()) <= 0.02
