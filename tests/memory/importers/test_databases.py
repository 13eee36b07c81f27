import json
import subprocess
import sys
import tempfile
from datetime import timedelta

import pytest

from asusual.core.errors import HistoryFileError, InputError
from asusual.memory.importers import browser_profiles
from asusual.memory.importers.detect import open_history
from asusual.memory.importers.tabular.fields import REASON_FRAME, REASON_NOT_WEB, REASON_REDIRECT

from support.history_files import NOON, UNIX_MICROS, add_visit, chrome, database_of, read, urls

A, B, C = (f"https://{name}.example/" for name in "abc")


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_chrome_keeps_where_a_redirect_ended_with_the_search_that_began_it(tmp_path):
    signed_chain_end = 0xA0000005 - 2**32
    visits = [(A, 0x10000005), (B + "?q=a%26b", signed_chain_end), (C, 0x30000003), "chrome://settings/"]
    database = chrome(tmp_path / "x", visits)
    database.executescript("INSERT INTO keyword_search_terms VALUES (1, 'a&b')")
    events, skipped = read(tmp_path / "x")
    assert [(it.url, it.text, it.time) for it in events] == [(B + "?q=a%26b", "a&b", NOON + timedelta(minutes=1))]
    assert [it.reason for it in skipped if it.routine] == [REASON_REDIRECT, REASON_FRAME, REASON_NOT_WEB]


def test_page_that_was_read_before_its_script_moved_on_is_a_visit(tmp_path):
    chrome(tmp_path / "x", [(A, 0x10000000, 40), (B, 0x60000000)]).close()
    assert urls(tmp_path / "x") == [A, B]


def test_visits_still_in_a_running_browsers_log_are_read(tmp_path):
    running = chrome(tmp_path / "x", [A], journal="WAL")
    running.execute("PRAGMA wal_checkpoint")
    add_visit(running, B)
    running.commit()
    assert urls(tmp_path / "x") == [A, B]


def test_write_under_way_in_a_running_browser_is_left_out(tmp_path):
    running = chrome(tmp_path / "x", [A])
    running.execute("PRAGMA cache_size = 1")
    for _ in range(500):
        add_visit(running, B + "x" * 500)
    assert B.encode() in (tmp_path / "x").read_bytes()
    assert urls(tmp_path / "x") == [A]


@pytest.mark.parametrize("unit", [1, 1000], ids=["desktop", "android"])
def test_firefox_drops_the_visit_before_a_redirect_and_bookmarks_never_opened(tmp_path, unit):
    at = UNIX_MICROS // unit
    path = database_of(
        tmp_path / "x",
        f"""CREATE TABLE moz_places (id, url, title);
        CREATE TABLE moz_historyvisits (id INTEGER PRIMARY KEY, from_visit, place_id, visit_date, visit_type);
        INSERT INTO moz_places VALUES (1, '{A}', NULL), (2, '{B}', CAST(x'42ff' AS TEXT)), (3, '{C}', 'Bookmark');
        INSERT INTO moz_historyvisits VALUES (1, NULL, 1, {at}, 2), (2, 1, 2, {at}, 5), (3, 2, 1, {at}, 8),
            (4, 0, 9, {at}, 1), (5, 0, 1, NULL, 1)""",
    )
    events, skipped = read(path)
    assert [(it.url, it.time) for it in events] == [(B, NOON)]
    assert [it.reason for it in skipped] == [REASON_REDIRECT, REASON_FRAME, "it has no URL", "it has no time"]


@pytest.mark.parametrize(("link", "value"), [("history_guid", "'g'"), ("siteID", 1)])
def test_old_mobile_firefox_is_read(tmp_path, link, value):
    script = f"""CREATE TABLE history (id, guid, url, title); CREATE TABLE visits ({link}, date);
        INSERT INTO history VALUES (1, 'g', '{A}', 'A'); INSERT INTO visits VALUES ({value}, {UNIX_MICROS})"""
    assert urls(database_of(tmp_path / "x", script)) == [A]


def test_safari_counts_from_2001_and_drops_redirects(tmp_path):
    at = NOON.timestamp() - 978_307_200 + 0.25
    script = f"""CREATE TABLE history_items (id, url); INSERT INTO history_items VALUES (1, '{A}'), (2, '{B}');
        CREATE TABLE history_visits (id INTEGER PRIMARY KEY, history_item, visit_time, title, redirect_destination);
        INSERT INTO history_visits VALUES (1, 1, {at}, '', 2), (2, 2, {at}, 'Bee', NULL)"""
    events, _ = read(database_of(tmp_path / "x", script))
    assert [(it.url, it.title, it.time) for it in events] == [(B, "Bee", NOON + timedelta(seconds=0.25))]


def test_copy_is_gone_while_it_is_still_being_read(tmp_path, temp):
    chrome(tmp_path / "x", [A]).close()
    with open_history(tmp_path / "x", zone=NOON.tzinfo) as source:
        assert sys.platform == "win32" or not list(temp.iterdir())
        assert [event.url for event in source] == [A]


def test_copy_left_by_a_killed_import_is_removed_by_the_next(tmp_path, temp):
    ended = subprocess.Popen([sys.executable, "-S", "-c", ""])
    ended.wait()
    database_of(temp / f"asusual-import-{ended.pid}-x" / "copy0", "CREATE TABLE visits (url)")
    chrome(tmp_path / "x", [A]).close()
    read(tmp_path / "x")
    assert not list(temp.iterdir())


def test_other_or_damaged_database_is_refused_and_leaves_no_copy(tmp_path, temp):
    with pytest.raises(HistoryFileError, match="not a browser's history"):
        read(database_of(tmp_path / "cookies", "CREATE TABLE cookies (value)"))
    with pytest.raises(HistoryFileError, match="damaged"):
        read(b"SQLite format 3\0" + b"\xff" * 2000)
    assert not list(temp.iterdir())


def test_damage_late_in_a_database_keeps_the_visits_before_it(tmp_path):
    chrome(tmp_path / "x", [f"{A}{n}{'x' * 200}" for n in range(400)]).close()
    events, skipped = read((tmp_path / "x").read_bytes()[:-8192] + b"\xff" * 8192)
    assert 200 < len(events) < 400
    assert "damaged" in skipped[0].reason


@pytest.fixture
def computer(tmp_path, monkeypatch):
    def running(system):
        monkeypatch.setattr(browser_profiles, "_system", lambda: system)
        for name in ("XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA"):
            monkeypatch.delenv(name, raising=False)
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(tmp_path / "me [1]"))
        return tmp_path / "me [1]"

    return running


@pytest.mark.parametrize(
    ("system", "browser", "place"),
    [
        ("linux", "Google Chrome", ".config/google-chrome/Default/History"),
        ("linux", "chromium", "snap/chromium/common/chromium/Profile 2/History"),
        ("linux", "chromium", ".var/app/org.chromium.Chromium/config/chromium/Default/History"),
        ("linux", "brave", ".var/app/com.brave.Browser/config/BraveSoftware/Brave-Browser/Default/History"),
        ("linux", "opera", ".config/opera/History"),
        ("linux", "firefox", "snap/firefox/common/.mozilla/firefox/k2.default/places.sqlite"),
        ("linux", "firefox", ".var/app/org.mozilla.firefox/.mozilla/firefox/k2.default/places.sqlite"),
        ("darwin", "edge", "Library/Application Support/Microsoft Edge/Default/History"),
        ("darwin", "safari", "Library/Safari/History.db"),
        ("win32", "chrome", "AppData/Local/Google/Chrome/User Data/Profile 1/History"),
        ("win32", "firefox", "AppData/Roaming/Mozilla/Firefox/Profiles/k2.default/places.sqlite"),
    ],
)
def test_profiles_are_found_where_each_system_keeps_them(computer, system, browser, place):
    path = database_of(computer(system) / place, "CREATE TABLE visits (url)")
    assert [profile.history for profile in browser_profiles.find_browser_profiles(browser)] == [path.resolve()]


def test_profile_is_picked_by_its_shown_name_and_unused_ones_are_passed_over(computer):
    data = computer("linux") / ".config/google-chrome"
    for folder in ("Default", "Profile 1", "System Profile", "Profile 2"):
        chrome(data / folder / "History").close()
    (data / "Profile 2" / "History").write_bytes(b"")
    (data / "Local State").write_text(json.dumps({"profile": {"info_cache": {"Profile 1": {"name": "Work"}}}}))
    assert [profile.name for profile in browser_profiles.find_browser_profiles("chrome")] == ["Default", "Work"]
    assert [profile.history.parent.name for profile in browser_profiles.find_browser_profiles("chrome", "work")] == [
        "Profile 1"
    ]
    with pytest.raises(InputError, match="It has: Default, Work"):
        browser_profiles.find_browser_profiles("chrome", "home")
    with pytest.raises(HistoryFileError, match="No history of firefox"):
        browser_profiles.find_browser_profiles("firefox")
    with pytest.raises(InputError, match="Use one of chrome"):
        browser_profiles.find_browser_profiles("mosaic")
