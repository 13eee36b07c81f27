from hypothesis import given, settings
from hypothesis import strategies as st

from asusual.core.habits import Habit
from asusual.memory.habits.cross_site import generalise_habits
from asusual.memory.habits.learn import learn_site
from asusual.memory.habits.wording import format_habit

from support.segments import SITE, act, daily_segments

pairs = [
    "q=rope",
    "q=",
    "sort=old",
    "sort=new",
    "dir=asc",
    "price=1-9",
    "fq=a:1,b:2",
    "zx=1",
    "wp=Mill",
    "tag=x",
    "_=-",
]
paths = st.sampled_from(["/", "/s", "/s/top", "/s/order:old", "/#/t", "/item/4"])
visits = st.builds(lambda path, query: f"{path}?{'&'.join(query)}", paths, st.lists(st.sampled_from(pairs), max_size=4))
labels = st.sampled_from(
    [None, "", "?", "9", "(3)", "a 3", "Sort", "Old", "Max", "Search", "Add to bag", "From", "Rope"]
)
actions = st.builds(
    act,
    st.sampled_from(["click", "type", "select", "check", "uncheck", "submit", "search", "purchase"]),
    st.sampled_from([None, "link", "button", "checkbox", "columnheader", "option"]),
    labels,
    labels,
    labels,
)
days = st.lists(st.lists(visits | actions, max_size=6), min_size=1, max_size=3)


@settings(max_examples=150)
@given(days)
def test_any_history_gives_habits_that_add_up(embedder, days):
    segments = daily_segments(*days * 3)
    habits, _ = learn_site(SITE, segments, embedder)
    ids = {event.id for segment in segments for event in segment}
    assert len({habit.id for habit in habits}) == len(habits)
    for habit in habits + generalise_habits(
        habits + [habit.model_copy(update={"site": "b.example"}) for habit in habits]
    ):
        assert 2 <= habit.support <= habit.chances
        assert 0 < habit.confidence < 1
        assert habit.evidence and ids.issuperset(habit.evidence)
        assert Habit.model_validate_json(habit.model_dump_json()) == habit
        assert format_habit(habit).endswith(".")
