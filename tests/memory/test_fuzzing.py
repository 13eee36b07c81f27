"""Mangled URLs, files and episodes. `--hypothesis-profile fuzz` tries many more, and new ones each time."""

import re
from contextlib import suppress
from datetime import UTC, timedelta

from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Event
from asusual.core.errors import HistoryFileError
from asusual.core.events import Target
from asusual.memory.episodes.grouping import group_into_episodes
from asusual.memory.episodes.segments import split_into_segments
from asusual.memory.habits.cross_site import generalise_habits
from asusual.memory.habits.learn import learn_site
from asusual.memory.importers.detect import open_history_text
from asusual.memory.ingestion.redaction import redact_event
from asusual.memory.urls.editing import search_url_template, url_has_choice, url_with_choice
from asusual.memory.urls.parsing import choices_in_url, search_text_in_url
from asusual.tools.embedder import Embedder

from support.exports import TEXTS
from support.history_files import NOON
from support.urls import url_without_choice

ODD = [
    *"\"',;:|/\\?&=#%+-_.@[]{}()<>\n\t\0 ²٣İß",
    *("", "0", "-1", "1e999", "nan", "inf", "8" * 400, "9" * 5000, "null", "true", "[]", "{}", "[" * 1500, "\\ud83d"),
    *("%ff", "%00", "%ED%A0%BD", "%22", "://", "http://[", "..", "1-", "$", "0000-00-00", "+99:99", "</div>", "<br>"),
]
ADDRESSES = [
    "/s?q=mug&sort=price_asc&min_price=10&max_price=25.5&page=2",
    "/search/mug/colour-red/size-m?price=10-20&rating=4&near=51.5,-0.1#tab=new",
    '/find?s={"query":"mug","filters":{"price":{"max":20},"brand":["Fjell"]}}',
    "/list?k=mug&rh=n%3A12%2Cp_36%3A100-2000&f[0][field]=size&f[0][value]=M&order=name&dir=desc",
    "/issues?q=mug+is%3Aopen+stars%3A%3E10+sort%3Aupdated-desc&from=2025-03-14",
    "/login/9fQ2xKm7Lp0ZrT4w;sid=1?next=%2Fy%3Ftoken%3D9fQ2xKm7Lp0ZrT4w&n=5105105105105100",
]
TITLES = ["Mug - Shop", "Fjell wool socks, Size 9.5, 2-pack (500 ml)", "Under $20", "4 stars & up", "ana@mail.example"]
ACTIONS = ["visit", "search", "click", "type", "select", "check", "submit", "purchase", "book", "review", "cancel"]
EMBEDDER = Embedder(DeterministicFakeEmbedding(size=16))


def edited(text, edits):
    """Each edit replaces some words or signs, or none, so that most of the structure survives."""
    pieces = re.findall(r"\w+|\W", text)
    for place, length, new in edits:
        start = place % (len(pieces) + 1)
        pieces[start : start + length] = [new]
    return "".join(pieces)


def mangled(texts):
    edit = st.tuples(st.integers(0, 5000), st.integers(0, 2), st.sampled_from(ODD) | st.text(max_size=3))
    return st.builds(edited, st.sampled_from(texts), st.lists(edit, max_size=4))


URLS = mangled(ADDRESSES).map("https://a.example/".__add__)


@given(URLS, mangled(TITLES))
def test_any_address_can_be_read_and_its_choices_stored_and_written(url, title):
    (search_text_in_url(url, title) or "").encode()
    search_url_template(url)
    for choice in choices_in_url(url, title):
        assert choice.model_validate_json(choice.model_dump_json()) == choice
        assert isinstance(url_has_choice(url_without_choice(url, choice.via), choice.via), bool)
        url_with_choice("https://a.example/s?q=pen", choice.via, url)


@given(URLS, mangled(TITLES + ADDRESSES))
def test_a_token_is_scrubbed_whatever_follows_it(url, text):
    url = f"https://a.example/?token=Zx81kqPl00&{url}"
    event = Event(time=NOON, action="type", url=url, title=text, value=text, attributes={"name": text})
    assert "Zx81kqPl00" not in redact_event(event).model_dump_json()


@given(mangled(list(TEXTS.values())))
def test_any_file_is_read_or_refused_with_a_message(text):
    with suppress(HistoryFileError), open_history_text(text, zone=UTC) as source:
        for event in (item for item in source if isinstance(item, Event)):
            assert 1970 <= event.time.year <= 2200
            assert Event.model_validate_json(event.model_dump_json()) == event


STEPS = st.tuples(
    st.sampled_from(ACTIONS),
    URLS,
    mangled(TITLES),
    st.sampled_from(["Max price", "Sort by", "Size", "Search", "Quantity", ""]),
    mangled(["20", "M", "Price: low to high", "2025-03-14"]),
    st.none() | st.floats(),
)


@example([("visit", 'https://a.example/find?s={"query":"mug\\ud83d"}', "Mug", "", "", None)])
@example([("type", "https://a.example/a", "Mug", "Max price", "8" * 400, None)])
@given(st.lists(STEPS, min_size=1, max_size=3))
def test_any_episode_is_learned_from_without_being_set_aside(steps):
    plain = ("visit", "https://a.example/s?q=mug", "Mug", "", "", None)
    events = [
        Event(
            id=f"{day}-{step}",
            time=NOON + timedelta(days=day, seconds=5 * step),
            action=action,
            url=url.replace("mug", thing),
            title=title,
            text=title if price is not None else None,
            target=Target(name=control),
            value=value,
            price=price,
        )
        for day, thing in enumerate(["mug", "pen", "lamp", "mug"])
        for step, (action, url, title, control, value, price) in enumerate([plain, *steps])
    ]
    events = [Event.model_validate_json(event.model_dump_json()) for event in events]
    drafts = group_into_episodes(events)
    assert sum(len(draft.episode.event_ids) for draft in drafts) == len(events)
    "".join(draft.summary + draft.words for draft in drafts).encode()
    learned = learn_site("a.example", [segment.events for segment in split_into_segments(events)], EMBEDDER)
    elsewhere = [habit.model_copy(update={"site": "b.example"}) for habit in learned.habits]
    for part in (learned.notes, *learned.habits, *generalise_habits([*learned.habits, *elsewhere])):
        part.model_validate_json(part.model_dump_json())
