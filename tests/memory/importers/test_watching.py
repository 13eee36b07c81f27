import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from asusual.core.errors import InputError
from asusual.memory.importers import watcher

from support.command import invoke
from support.history_files import add_visit, chrome

SOON = 0.01


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0)


def test_a_running_browsers_new_visits_come_in_and_a_forgotten_one_does_not_return(agent):
    memory, stop = agent.memory(), threading.Event()
    browser = chrome(Path("History"), ["https://a.example/", "https://b.example/"], journal="WAL")
    reports = memory.watch("History", every=SOON, stop=stop)
    assert next(reports)[1].added == 2
    memory.forget(site="a.example")
    add_visit(browser, "https://c.example/")
    browser.commit()
    assert next(reports)[1].added == 1
    assert memory.sites().keys() == {"b.example", "c.example"}
    stop.set()
    assert list(reports) == []


def test_a_file_that_cannot_be_read_yet_is_reported_and_still_watched(agent):
    Path("inbox").mkdir()
    Path("inbox/a").write_bytes(b"PK\x03\x04 the start of a zip")
    reports = agent.memory().watch("inbox", every=SOON)
    assert "damaged" in next(reports)[1].notices[0]
    Path("inbox/a").write_text("time,url\n2025-03-14,https://a.example/\n")
    assert next(reports)[1].added == 1


def test_a_file_is_not_read_while_it_grows_nor_again_while_it_rests(monkeypatch):
    watched, file = watcher.HistoryWatcher("a.csv"), Path("a.csv")
    file.write_text("time,url\n2025-03-14,https://a.exa")
    monkeypatch.setattr(watcher, "time", SimpleNamespace(sleep=lambda _: file.write_text(f"{file.read_text()}mple/")))
    assert not watched.has_changed()
    monkeypatch.setattr(watcher, "time", time)
    assert (watched.has_changed(), watched.has_changed()) == (True, False)


def test_the_command_prints_a_line_for_each_change_until_ctrl_c(monkeypatch):
    looks = iter([True, False])

    def has_changed(_):
        if not next(looks):
            raise KeyboardInterrupt
        return True

    monkeypatch.setattr(watcher.HistoryWatcher, "has_changed", has_changed)
    Path("a.csv").write_text("time,url\n2025-03-14,https://a.example/\n")
    line = json.loads(invoke("import", "a.csv", "--watch", "--every", "1", "--json").stdout)
    assert (line["path"], line["added"]) == ("a.csv", 1)


def test_watching_nothing_is_refused(agent):
    with pytest.raises(InputError, match="at least one path"):
        next(agent.memory().watch())
