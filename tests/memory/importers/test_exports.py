"""Takeout's HTML, and the exports of services for books, films and music."""

import json
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from asusual.core.errors import HistoryFileError
from asusual.memory.importers.limits import MAX_ROW_BYTES

from support import exports
from support.exports import activity_page, video, watched
from support.history_files import NOON, read

TOKYO = ZoneInfo("Asia/Tokyo")


def zipped(members):
    with ZipFile(path := Path("export.zip"), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize("name", exports.TEXTS)
def test_no_address_device_place_or_private_note_is_read(name):
    events, skipped = read(exports.TEXTS[name])
    assert events and all(it.routine for it in skipped)
    assert not any("Hidden" in event.model_dump_json() for event in events)


def test_youtube_history_keeps_channels_artists_adverts_and_dislikes():
    clip, song, advert, disliked = read(exports.YOUTUBE)[0]
    assert clip.attributes == {"kind": "video", "name": "Darning a sock", "channel": "Mend It"}
    assert song.attributes == {"kind": "song", "name": "Kites", "artist": "Mira Vale"}
    assert (clip.shows_preference, advert.advert, disliked.disliked) == (True, True, True)


@pytest.mark.parametrize("wording", ["Has visto {}", "{} angesehen"])
def test_a_videos_name_is_found_in_any_language(wording):
    names = {"Socks": "Mend It", "Two kites": "Windy", "A slow boat": "Harbour"}
    rows = [video(wording.format(name), channel) for name, channel in names.items()]
    assert [event.attributes["name"] for event in read(json.dumps(rows))[0]] == list(names)


def test_takeouts_html_gives_the_events_that_its_json_gives():
    clip, advert, search = read(exports.YOUTUBE_HTML, zone=TOKYO)[0]
    assert [clip, advert] == read(exports.YOUTUBE)[0][::2]
    assert (search.text, search.url) == ("café", "https://www.google.com/search?q=caf%C3%A9&x=1")


@pytest.mark.parametrize(
    "time",
    [
        "14 Mar 2025, 13:00:00 BST",
        "14.03.2025, 13:00:00 MEZ",
        "14 de mar. de 2025, 09:00:00 BRT",
        "14 мар. 2025 г., 15:00:00 MSK",
        "2025. 3. 14. 오후 9시 0분 0초 KST",
        "2025年3月14日 下午8:00:00 GMT+08:00",
        "Mar 14, 2025, 5:30:00 PM GMT+05:30",
        "Mar 14, 2025, 12:00:00 PM",
    ],
)
def test_takeouts_times_are_read_in_the_accounts_language(time):
    assert read(activity_page([watched(time)]), zone=ZoneInfo("Europe/London"))[0][0].time == NOON


@pytest.mark.parametrize(
    ("time", "advice"),
    [
        ("Mar 14, 2025, 5:30:00 PM IST", "set ASUSUAL_TIMEZONE"),
        ("14 Mar 2025, 1:00:00 jioni GMT", "morning or evening"),
        ("14 Maalis 2025, 13:00:00 EET", "choosing JSON"),
    ],
)
def test_takeouts_html_is_refused_if_its_times_could_be_misread(time, advice):
    with pytest.raises(HistoryFileError, match=advice):
        read(activity_page([watched(time)]))


def test_an_entry_of_takeouts_html_over_the_limit_is_skipped_and_the_rest_is_read():
    names = ["First", "x" * (MAX_ROW_BYTES + 200_000), "Last"]
    events, skipped = read(activity_page(*([watched("14 Mar 2025, 12:00:00 UTC", name)] for name in names)))
    assert [event.attributes["name"] for event in events] == ["First", "Last"]
    assert [it[:2] for it in skipped] == [("entry 2", "the row is over the limit of 16 MB")]


def test_takeouts_html_is_read_wherever_its_chunks_end_and_up_to_where_it_was_cut(monkeypatch):
    whole = read(exports.YOUTUBE_HTML)
    for size in (1, 7, 100):
        monkeypatch.setattr("asusual.memory.importers.formats.takeout_html._CHUNK", size)
        assert read(exports.YOUTUBE_HTML) == whole
    events, [skipped] = read(exports.YOUTUBE_HTML.rpartition(" PM CET")[0])
    assert (events, skipped.where) == (whole[0][:2], "entry 3")


def test_goodreads_gives_each_book_with_its_author_shelf_and_rating():
    loved, poor, unread = read(exports.GOODREADS)[0]
    assert (loved.time.date(), loved.rating, loved.url) == (NOON.date(), 5, "https://www.goodreads.com/book/show/11")
    assert (loved.attributes["author"], loved.attributes["format"]) == ("Ada Marsh", "Paperback")
    assert (poor.disliked, poor.time.day) == (True, 21)
    assert (unread.action, unread.rating, unread.attributes["shelf"]) == ("visit", None, "to-read")


def test_a_rating_is_read_as_a_spreadsheet_saved_it_or_its_row_is_named():
    text = exports.GOODREADS.replace(",5,", ",5.00E+00,").replace(",1,", ",#REF!,").replace("Ada  M", "Ada\xa0M")
    (loved, unread), [skipped] = read(text)
    assert (loved.rating, loved.attributes["author"]) == (5, unread.attributes["author"])
    assert skipped[:2] == ("line 3", "its rating cannot be read")


def test_letterboxd_tells_its_tables_apart():
    events, _ = read(zipped(exports.LETTERBOXD))
    assert [(it.title, it.time.day, it.rating, it.liked, it.attributes.get("shelf")) for it in events] == [
        ("Rain, Again (2004)", 18, 1.5, None, None),
        ("North Light (1998)", 17, None, True, None),
        ("North Light (1998)", 17, 4.5, None, None),
        ("North Light (1998)", 15, None, None, None),
        ("Ember (2021)", 16, None, None, "to-watch"),
    ]


def test_netflix_tells_series_from_films():
    episode, film = read(exports.NETFLIX_SHORT)[0]
    assert episode.attributes == {"kind": "series", "series": "Harbour: The Inquiry", "name": "Low Tide"}
    assert (film.attributes["kind"], film.time) == ("film", datetime(2025, 3, 2, tzinfo=UTC))


def test_netflix_in_korea_writes_a_short_year_first():
    assert read("Title,Date\nHarbour: 시즌 1: Fog,25. 3. 14.\n")[0][0].time.date() == NOON.date()


def test_a_households_netflix_is_read_only_for_the_profile_that_is_named():
    log = "Profile Name,Webpage Url,Click Utc Ts\nKids,https://www.netflix.com/kids,2025-03-14 12:00:00\n"
    path = zipped({"a.csv": exports.NETFLIX_FULL, "b.csv": log})
    with pytest.raises(HistoryFileError, match=r"Ana, Kids.*--profile"):
        read(path)
    episode, trailer = read(path, profile="ana", zone=TOKYO)[0]
    assert (episode.time, episode.attributes["name"], trailer.advert) == (NOON, "Fog", True)


def test_a_profile_is_not_ignored_where_there_is_none_to_pick():
    with pytest.raises(HistoryFileError, match="'Work' cannot be picked"):
        read(exports.GOODREADS, profile="Work")


def test_netflix_thumbs_are_likes_and_dislikes():
    assert [(it.title, it.liked) for it in read(exports.NETFLIX_RATINGS)[0]] == [("Harbour", True), ("Ember", False)]


def test_spotify_leaves_out_what_was_skipped_or_private():
    song, episode = read(exports.SPOTIFY_SHORT, zone=TOKYO)[0]
    assert (song.time, song.attributes["artist"], episode.attributes["series"]) == (NOON, "Mira Vale", "Deep Soil")
    [song] = read(exports.SPOTIFY_FULL)[0]
    assert (song.url, song.attributes["album"]) == ("https://open.spotify.com/track/0aB1", "Updraft")
