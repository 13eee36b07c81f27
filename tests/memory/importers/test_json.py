import json
import os
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.errors import HistoryFileError
from asusual.core.events import Event, Target
from asusual.memory.importers.detect import open_history
from asusual.memory.importers.io import json_stream
from asusual.memory.ingestion.redaction import redact_event

from support.history_files import NOON, UNIX_MICROS, read, urls

A, B = "https://a.example/", "https://b.example/"
VISIT = {"url": A, "title": "A", "time_usec": UNIX_MICROS}
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
WORDS = st.text(st.characters(categories=["L", "N", "P", "So"]), min_size=1, max_size=12)


@given(
    st.lists(
        st.builds(
            Event,
            id=st.just(""),
            time=st.integers(0, 10**14).map(lambda micros: NOON + timedelta(microseconds=micros)),
            url=st.none() | WORDS.map(A.__add__),
            title=st.none() | WORDS,
            value=st.none() | WORDS,
            price=st.none() | st.floats(0, 1e6),
            target=st.none() | st.builds(Target, name=WORDS),
            gift=st.booleans(),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["{}\n", "\ufeff{}\r\n\r\n", "[{}]"]),
)
def test_native_events_are_read_back_as_written(events, frame):
    rows = [event.model_dump_json() for event in events]
    assert read(frame.format((",\n" if "[" in frame else "\n").join(rows))) == (events, [])


def test_bad_native_lines_are_explained_and_the_rest_is_kept():
    good = json.dumps({"Time": "2025-03-14 21:00", "Action": "Visit", "URL": A})
    lines = ["{oops", good, '{"time": "2025-03-14", "action": "fly"}', "[1]", good[:-9]]
    events, skipped = read("\n".join(lines), zone=ZoneInfo("Asia/Tokyo"))
    assert [(event.time, event.url) for event in events] == [(NOON, A)]
    assert [it.where for it in skipped] == ["line 1", "line 3", "line 4", "line 5"]


def test_export_lines_that_are_no_events_are_handed_on_and_a_newer_export_is_refused():
    lines = [{"asusual": "export", "version": 1}, {"asusual": "hidden", "id": "h1"}]
    Path("x").write_text("\n".join(map(json.dumps, lines)))
    with open_history("x", zone=NOON.tzinfo) as source:
        assert (list(source), source.extras) == ([], lines)
    with pytest.raises(HistoryFileError, match="newer asusual"):
        read('{"asusual": "export", "version": 2}')


def test_memory_bank_types_become_actions_and_a_cancelled_booking_is_no_booking():
    kinds = {"web search": "search", "review and rating": "review", "booking": "book", "purchase": "purchase"}
    kinds |= {"booking cancellation": "cancel", "reschedule": "book", "web visit": "visit", "daydream": "visit"}
    bank = [
        {"timestamp": "2025-03-14T12:00:00", "type": kind, "object": "A room", "website": "www.Inn.example"}
        for kind in kinds
    ]
    events, _ = read(json.dumps({"memory_bank": bank}))
    assert [event.action for event in events] == list(kinds.values())
    assert {(event.text, event.site, event.time) for event in events} == {("A room", "inn.example", NOON)}


def test_takeout_history_is_found_among_its_other_lists():
    visits = [VISIT | {"page_transition_qualifier": "CLIENT_REDIRECT"}, VISIT | {"page_transition": "AUTO_SUBFRAME"}]
    tabs = [{"tab": {"navigation": [{"virtual_url": B, "timestamp_msec": 1}]}}]
    takeout = {"Session": tabs, "Typed Url": [{"url": B, "visits": [1]}], "Browser History": visits}
    assert urls(json.dumps(takeout, indent=1)) == [A]
    assert urls('{"Browser History": []}') == []


def test_fields_that_only_later_rows_have_are_still_read():
    rows = [{"url": A, "time_usec": UNIX_MICROS}] * 100 + [VISIT, VISIT | {"page_transition": "AUTO_SUBFRAME"}]
    events, _ = read(json.dumps({"Browser History": rows}))
    assert (len(events), events[-1].title) == (101, "A")


def test_safaris_own_export_drops_redirects():
    assert urls(json.dumps({"metadata": {}, "history": [VISIT | {"destination_url": B}, VISIT | {"url": B}]})) == [B]


def test_my_activity_in_any_language_unwraps_links_once_and_leaves_locations():
    rows = [
        {"title": "Has buscado té verde", "titleUrl": "https://www.google.es/search?hl=es&q=t%C3%A9+verde"},
        {"title": "Has visitado", "titleUrl": f"https://www.google.com/url?sa=t&url={A}%3Fq%3Da%2526b%2Bc&usg=1"},
        {"title": "Has usado Maps"},
    ]
    common = {"header": "Búsqueda", "time": "2025-03-14T12:00:00Z", "locationInfos": [{"name": "Casa"}]}
    events, [unlinked] = read(json.dumps([row | common for row in rows]))
    assert (events[0].text, events[1].url, unlinked.routine) == ("té verde", A + "?q=a%26b+c", True)
    assert "Casa" not in repr(events)


@given(st.integers(0, 90))
def test_file_cut_anywhere_keeps_its_whole_rows_and_says_so(cut):
    text = json.dumps({"Browser History": [VISIT] * 3})
    events, [skipped] = read(text[: -3 - cut])
    assert len(events) == text[: -3 - cut].count("}")
    assert "cut short" in skipped.reason


@pytest.mark.parametrize("chunk", [40, 64 * 1024])
def test_nan_and_half_an_emoji_do_not_stop_the_reading(chunk, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    titles = [float("nan"), "Tea \ud83d", "\ude00 Tea", "Tea 😀", 'a": NaN, \\ud83d']
    events, _ = read(json.dumps([VISIT | {"title": title} for title in titles]))
    assert [event.title for event in events] == [None, "Tea", "Tea", *titles[3:]]


def change(value, *selectors):
    return {"type": "change", "value": value, "selectors": [[selector] for selector in selectors]}


def recording(*steps):
    return json.dumps(
        {"title": "x", "steps": [{"type": "setViewport", "width": 9}, {"type": "navigate", "url": A}, *steps]}
    )


def test_recording_gives_named_actions_and_the_pages_they_led_to():
    led = [{"type": "navigation", "url": B, "title": "Bee"}]
    events, _ = read(
        recording(
            change("maps", 'aria/Search[role="combobox"]'),
            {"type": "keyDown", "key": "Enter", "assertedEvents": led},
            change("2", "aria/Order", "xpath///*[@id='f']/select"),
            {"type": "click", "selectors": [["aria/Format", "aria/Folded", 'aria/[role="generic"]'], "li > a"]},
            {"type": "click", "selector": "#add-to-list"},
        )
    )
    assert [(it.action, it.url, it.target and it.target.name, it.value) for it in events] == [
        ("visit", A, None, None),
        ("type", A, "Search", "maps"),
        ("submit", A, "Search", None),
        ("visit", B, None, None),
        ("select", B, "Order", "2"),
        ("click", B, "Folded", None),
        ("click", B, "add to list", None),
    ]
    assert events[5].target == Target(role="link", name="Folded", group="Format")
    assert [it.time for it in events] == sorted({it.time for it in events})


def test_secret_in_a_recording_is_dropped_wherever_it_recurs():
    text = recording(
        change("sam@mail.example", "#password-reset > input.email"),
        change("tulip field", "#f1", "xpath///*[@id='userPassword']"),
        change("tulip field", "aria/Once more"),
        change("5105 1051 05", "#f3"),
        change("5105 1051 0510 5100", "#f3"),
        {
            "type": "click",
            "selectors": ["text/tulip field"],
            "assertedEvents": [{"type": "navigation", "url": B + "?p=tulip+field"}],
        },
    )
    kept = repr([redact_event(event) for event in read(text)[0]])
    assert "sam@mail.example" in kept
    assert "tulip" not in kept
    assert "5105 1051" not in kept


@pytest.mark.parametrize("suffix", ["#v=", "#/done?v=", "?page=2#v="])
def test_secret_in_a_recording_is_dropped_from_a_urls_fragment(suffix):
    text = recording(change("marigold", "#password"), {"type": "navigate", "url": f"{B}{suffix}marigold"})
    events, _ = read(text)
    assert events[-1].url == f"{B}{suffix}[removed]"


def test_copy_of_a_recording_has_the_same_origins_and_another_recording_does_not():
    def origins(offset, saved_at):
        Path("x").write_text(recording({"type": "click", "selectors": ["aria/Go"], "offsetX": offset}))
        os.utime("x", (saved_at, saved_at))
        return [event.origin for event in read(Path("x"))[0]]

    assert origins(4, 1e9) == origins(4, 2e9) != origins(5, 1e9)


def agent_step(url, *done, started=1741953600):
    """Each of `done` is an action, its element and its result."""
    actions, elements, results = zip(*done, strict=True) if done else ([], [], [])
    return {
        "model_output": {"action": actions} if done else None,
        "result": results,
        "state": {"url": url, "title": "T", "interacted_element": elements},
        "metadata": started and {"step_start_time": started},
    }


@pytest.mark.parametrize(
    ("go", "enter", "started"), [("navigate", "input", 1741953600), ("go_to_url", "input_text", None)]
)
def test_browser_use_run_is_an_agents_and_keeps_neither_failures_nor_secrets(go, enter, started):
    field = {"tag_name": "input", "attributes": {"placeholder": "Town"}}
    secret = {"node_name": "INPUT", "attributes": {"type": "password"}, "stable_hash": 2**64 - 1}
    steps = [
        agent_step("about:blank", ({"done": None, go: {"url": A}}, None, {}), started=started),
        agent_step(
            A,
            ({enter: {"text": "Leeds"}}, field, {}),
            ({enter: {"text": "otter"}}, secret, {"extracted_content": "Typed otter"}),
            ({enter: {"text": "unplaced"}}, None, {}),
            ({"click": {"index": 1}}, field, {"error": "gone"}),
            started=started,
        ),
        agent_step(B, started=started),
    ]
    events, _ = read(json.dumps({"history": steps}))
    assert [(it.action, it.url, it.value) for it in events] == [
        ("visit", A, None),
        ("type", A, "Leeds"),
        ("type", A, None),
        ("visit", B, None),
    ]
    assert all(event.by_agent and bool(event.origin) != bool(started) for event in events)


ROWS = [
    VISIT | {"page_transition": "LINK"},
    {"time": "2025-03-14", "action": "type", "url": A, "site": "a", "value": "v", "price": 1, "target": {}},
    {"timestamp": "2025-03-14", "type": "purchase", "object": "Tea", "website": "a.example"},
    {"header": "h", "title": "t", "titleUrl": A, "time": "2025-03-14"},
    {"Order Date": "2025-03-14", "Title": "Tea", "Price": "1", "Website": "a.example", "Status": "ok"},
    change("v", "#a") | {"assertedEvents": [], "url": A, "offsetX": 1},
    agent_step(A, ({"input": {"text": "v"}}, {"attributes": {}}, {})),
]


@pytest.mark.parametrize("row", ROWS)
@given(data=st.data())
def test_no_value_in_one_row_spoils_another(row, data):
    odd = row | data.draw(st.dictionaries(st.sampled_from(list(row)), VALUES, min_size=1, max_size=2))
    alone, _ = read(json.dumps([row]))
    events, _ = read(json.dumps([row, row, odd]).replace("NaN", "1").replace("Infinity", "1e999"))
    assert events[0].action == alone[0].action
    assert all(event.model_dump_json() for event in events)


@pytest.mark.parametrize("chunk", [24, 50, 4096])
def test_a_comma_left_after_the_last_entry_loses_no_row(chunk, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    rows = [VISIT | {"title": "A, ]", "rank": float("nan")}, VISIT | {"url": B}]
    text = json.dumps({"Browser History": rows}, indent=1).replace("\n  }", ",\n  }").replace("\n ]", ",\n ]")
    events, skipped = read(text)
    assert ([event.title for event in events], skipped) == (["A, ]", "A"], [])
    assert urls(json.dumps(VISIT)[:-1] + ",}") == [A]
