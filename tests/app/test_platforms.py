"""What Windows and macOS do differently, simulated on any system."""

import _thread
import asyncio
import os
import signal
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent, HistoryFileError, StorageError
from asusual.core.utils.event_loop import BackgroundLoop
from asusual.memory.importers import browser_profiles

from support.visits import shopping


def test_ctrl_c_cancels_the_work_although_it_cannot_end_a_wait():
    loop, ended = BackgroundLoop(), []

    async def work():
        try:
            await asyncio.sleep(0.05)
            # As on Windows: the interrupt is noted, but no signal wakes the waiting thread.
            _thread.interrupt_main()
            await asyncio.sleep(20)
            ended.append("by itself")
        except asyncio.CancelledError:
            ended.append("cancelled")
            raise

    # A job that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        loop.call(work())
    signal.signal(signal.SIGINT, before)
    loop.close()
    assert ended == ["cancelled"]


@pytest.fixture
def held_index(home, monkeypatch):
    """A memory, its index's folder, and the files there that cannot be deleted, as if open in another process."""
    with Agent(embedder=DeterministicFakeEmbedding(size=16)) as agent:
        memory = agent.memory("kim")
        memory.add([*shopping(), *shopping("other.example", month=4)])
        [database] = home.rglob("chroma.sqlite3")
        held, unlink = {database.stat().st_ino}, os.unlink

        def refuse(path, *, dir_fd=None):
            if os.lstat(path, dir_fd=dir_fd).st_ino in held:
                raise PermissionError(13, "The file is being used by another process", path)
            unlink(path, dir_fd=dir_fd)

        monkeypatch.setattr(os, "unlink", refuse)
        yield memory, database.parent, held


def test_an_index_that_another_process_holds_is_replaced_and_deleted_later(held_index):
    memory, old, held = held_index
    (old.parent / "state.json").write_text("damaged")
    assert memory.recall("lamp") and old.exists()
    held.clear()
    memory.add(shopping(month=5))
    assert not old.exists()


def test_forgetting_says_that_a_held_index_is_left_and_the_memory_goes_on_working(held_index):
    memory, old, held = held_index
    with pytest.raises(StorageError, match="Close any other asusual"):
        memory.forget(site="other.example")
    assert {event.site for event in memory.events()} == {"wares.example"}
    assert memory.recall("lamp") and old.exists()
    held.clear()
    with Agent(embedder=DeterministicFakeEmbedding(size=16)) as later:
        later.memory("kim").habits()
    assert not old.exists()


@pytest.mark.parametrize(
    ("browser", "history", "closed"),
    [
        ("chrome", "Application Support/Google/Chrome/Default/History", "Application Support/Google/Chrome"),
        ("chrome", "Application Support/Google/Chrome/Default/History", "Application Support/Google"),
        ("firefox", "Application Support/Firefox/Profiles/k2/places.sqlite", "Application Support/Firefox"),
        ("safari", "Safari/History.db", "Safari"),
    ],
)
def test_a_folder_that_macos_will_not_list_asks_for_full_disk_access(tmp_path, monkeypatch, browser, history, closed):
    library = tmp_path / "Library"
    (library / history).parent.mkdir(parents=True)
    (library / history).write_text("visits")

    def refusing(listing):
        def refuse(path="."):
            if not isinstance(path, int) and Path(path).is_relative_to(library / closed):
                raise PermissionError(1, "Operation not permitted", path)
            return listing(path)

        return refuse

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(browser_profiles, "_system", lambda: "darwin")
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    with pytest.raises(HistoryFileError, match=f"{closed}.*Full Disk Access"):
        browser_profiles.find_browser_profiles(browser)
