from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.memory.recall.back_references import refers_to_past_page
from asusual.memory.recall.page_reference import parse_page_reference
from asusual.memory.recall.time_expressions import parse_time_expression

NOW = datetime(2025, 4, 25, 15, 30, tzinfo=ZoneInfo("America/Chicago"))  # a Friday


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("today", "04-25", "04-26"),
        ("this morning", "04-25 04", "04-25 12"),
        ("yesterday evening", "04-24 17", "04-25"),
        ("late last night", "04-24 21", "04-25 05"),
        ("yesterday at 3pm", "04-24 14", "04-24 17"),
        ("the day before yesterday", "04-23", "04-24"),
        ("on Monday", "04-21", "04-22"),
        ("last Friday", "04-18", "04-19"),
        ("Sunday afternoon", "04-20 12", "04-20 18"),
        ("on the morning of April 2nd", "04-02 04", "04-02 12"),
        ("on Wednesday last week", "04-16", "04-17"),
        ("last week on Wednesday", "04-16", "04-17"),
        ("the Monday before last", "04-14", "04-15"),
        ("three Mondays ago", "04-07", "04-08"),
        ("a week ago Tuesday", "04-15", "04-16"),
        ("last week", "04-14", "04-21"),
        ("earlier this week", "04-21", "04-28"),
        ("the week before last", "04-07", "04-14"),
        ("over the weekend", "04-19", "04-21"),
        ("two weekends ago", "04-12", "04-14"),
        ("4 days ago", "04-21", "04-22"),
        ("a couple of days back", "04-22", "04-24"),
        ("about three weeks ago", "04-01", "04-08"),
        ("in the past ten days", "04-15", "04-26"),
        ("last month", "03-01", "04-01"),
        ("at the end of last month", "03-22", "04-01"),
        ("in early March", "03-01", "03-11"),
        ("mid-February", "02-10", "02-20"),
        ("the first week of February", "02-01", "02-08"),
        ("the last Sunday in March", "03-30", "03-31"),
        ("in May", "2024-05-01", "2024-06-01"),
        ("last April", "2024-04-01", "2024-05-01"),
        ("in June 2023", "2023-06-01", "2023-07-01"),
        ("on the 3rd of March", "03-03", "03-04"),
        ("on Dec. 5, 2024", "2024-12-05", "2024-12-06"),
        ("on February twenty-first", "02-21", "02-22"),
        ("on 2025-01-31", "01-31", "02-01"),
        ("on 24/2", "02-24", "02-25"),
        ("on the 28th", "03-28", "03-29"),
        ("last summer", "2024-06-01", "2024-09-01"),
        ("last year", "2024-01-01", "01-01"),
        ("on Good Friday", "04-18", "04-19"),
        ("on Valentine’s Day", "02-14", "02-15"),
        ("on Black Friday", "2024-11-29", "2024-11-30"),
        ("on Christmas morning", "2024-12-25 04", "2024-12-25 12"),
        ("the day after Halloween", "2024-11-01", "2024-11-02"),
        ("the Saturday before Thanksgiving", "2024-11-23", "2024-11-24"),
        ("the week before Easter", "04-13", "04-20"),
        ("between Christmas and New Year", "2024-12-25", "01-02"),
        ("since Tuesday", "04-22", "04-26"),
    ],
)
def test_a_time_cue_is_read_in_the_users_zone(phrase, start, end):
    def local(text):
        return datetime.fromisoformat(text if text.startswith("20") else f"2025-{text}").replace(tzinfo=NOW.tzinfo)

    when = parse_time_expression(f"the lamp I saw {phrase}", NOW)
    assert when.interpretations[0] == [(local(start), local(end))]
    assert parse_page_reference(f"the lamp I saw {phrase}", NOW).subject == ["lamp"]


def test_hours_ago_are_counted_from_now():
    (start, end), *_ = parse_time_expression("the page from two hours ago", NOW).interpretations[0]
    assert start < NOW - timedelta(hours=2) < end < NOW


@pytest.mark.parametrize(
    "text",
    ["a table for Friday", "trains next Monday", "christmas lights", "may I see spring mattresses", "size 3/4"],
)
def test_a_time_ahead_or_a_word_that_only_looks_like_one_is_no_cue(text):
    assert parse_time_expression(text, NOW) is None


@pytest.mark.parametrize(
    "text",
    [
        "open the lamp I saw on Monday",
        "what was I reading last night?",
        "which hotel did I look at in June",
        "bring back my search for rugs",
        "I checked out a tent a few days ago, show it to me",
        "I had a recipe open earlier. Can you find it?",
        "show me yesterday's route",
        "that article from last week, please",
        "the one before that",
        "buy the same socks I ordered in March",
        "put the tent I'd been considering in my basket",
        "the list of flats, just as I left it",
        "open my last search",
        "find the shop page I was on this morning",
    ],
)
def test_a_request_for_something_seen_points_back(text):
    assert refers_to_past_page(text)


@pytest.mark.parametrize(
    "text",
    [
        "find a lamp the way I usually do",
        "order socks like I did last time",
        "a jacket in the size I ordered in March",
        "get printer paper from the store I used last month",
        "show the top posts from last week",
        "I bought a bike yesterday, find a lock for it",
        "I was wondering if you could find a rug",
        "I'm looking for a rug",
        "something similar to the lamp I saw",
        "book a table for Saturday",
        "what is today's weather",
        "a case for the phone I bought",
        "find tents and save the first one where I saved the others",
        "sort them by the filters I used before",
    ],
)
def test_a_new_task_does_not_point_back(text):
    assert not refers_to_past_page(text)


PIECES = (
    "the I saw last first second 0 31 999 2024 9999 ago before after between and day week weekend month year of in on "
    "at early late night Monday February Easter 29th 12/31 2024-13-45 then that one , . lamp few since 5pm \0"
)


@given(
    st.lists(st.sampled_from(PIECES.split()), max_size=12).map(" ".join) | st.text(),
    st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
)
def test_any_text_is_read_without_error_and_spans_run_forwards(text, now):
    refers_to_past_page(text)
    parse_page_reference(f"I saw {text}", now)
    when = parse_time_expression(text, now)
    assert when is None or all(start < end for spans in when.interpretations for start, end in spans)
