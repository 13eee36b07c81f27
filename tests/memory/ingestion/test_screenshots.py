import base64
import json
import os
import stat
from datetime import date
from io import BytesIO

import pytest
from PIL import Image

from asusual import Agent
from asusual.memory.ingestion import screenshots
from asusual.tools import images

from support.command import invoke
from support.model_server import model_server
from support.pictures import kept_colours, opened, png_base64

PAGES = [
    ("2025-01-05T10:00Z", "https://clinic.example/eczema", "Eczema", "red"),
    ("2025-01-05T10:01Z", "https://clinic.example/contact", "Contact", "lime"),
    ("2025-03-05T10:00Z", "https://wares.example/kettles", "Kettles", "blue"),
]
VISITS = [
    {"time": time, "action": "visit", "url": url, "title": title, "screenshot": png_base64(colour)}
    for time, url, title, colour in PAGES
]


@pytest.fixture
def memory(home):
    with Agent(keep_screenshots=True) as agent:
        assert agent.memory().add(VISITS).screenshots == len(VISITS)
        yield agent.memory()


def colours(memory):
    return [colour for *_, colour in kept_colours(memory)]


def jpegs(memory):
    return {colour: memory._store.screenshots.get(e.id) for e, (*_, colour) in zip(memory.events(), PAGES, strict=True)}


def on_disk(home, jpeg):
    """A row may be split between the database's pages, so either of two pieces will do."""
    held = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    start = base64.b64decode(jpeg).index(b"\xff\xda") * 4 // 3  # the headers before this are alike in all of them
    return any(piece.encode() in held for piece in (jpeg[start - 30 : start + 30], jpeg[start : start + 60]))


def test_none_is_kept_by_default_and_a_later_import_can_add_them(agent, tmp_path):
    (history := tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, VISITS)))
    assert agent.memory().import_file(history).screenshots == 0 and colours(agent.memory()) == []
    assert "3 already known, 3 screenshots kept" in invoke("import", history, "--screenshots").output
    assert colours(agent.memory()) == ["red", "lime", "blue"]


def test_they_are_private_and_exported_only_when_asked(memory, tmp_path):
    paths = [memory._store.folder, *memory._store.folder.glob("ledger.*")]
    assert os.name == "nt" or {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    assert all(event.screenshot is None for event in memory.events())
    assert "screenshot" not in invoke("export").output
    invoke("export", tmp_path / "all.jsonl", "--screenshots")
    invoke("import", tmp_path / "all.jsonl", "--screenshots", "--user", "copy")
    with Agent() as agent:
        assert jpegs(agent.memory("copy")) == jpegs(memory)


def test_none_reaches_a_model_in_an_ordinary_request(memory):
    with model_server(ExtractorReply={"goal": "list"}) as server, Agent(vision=True, **server.settings) as agent:
        agent.resolve("show me kettles")
    assert server.requests and all(b"image_url" not in asked.hit.body for asked in server.requests)


@pytest.mark.parametrize(
    ("conditions", "left"),
    [
        ({"site": "clinic.example"}, ["blue"]),
        ({"after": date(2025, 2, 1)}, ["red", "lime"]),
        # The word may be in the picture of any page.
        ({"matching": "eczema"}, []),
        ({"matching": "eczema", "site": "clinic.example"}, ["blue"]),
        ({"matching": "nowhere", "after": date(2025, 2, 1)}, ["red", "lime"]),
        ({"everything": True}, []),
    ],
)
def test_forgetting_leaves_no_byte_of_them(memory, home, conditions, left):
    before = jpegs(memory)
    assert memory.forget(**conditions, dry_run=True).screenshots == len(before) - len(left)
    assert all(on_disk(home, jpeg) for jpeg in before.values())
    forgotten = memory.forget(**conditions)
    assert (forgotten.screenshots, forgotten.runs) == (len(before) - len(left), 0)
    assert colours(memory) == [colour for colour, jpeg in before.items() if on_disk(home, jpeg)] == left


def test_forgetting_one_entry_takes_its_screenshot(memory):
    assert memory.forget(ids=[memory.events()[1].id]).screenshots == 1 and colours(memory) == ["red", "blue"]


def test_they_are_kept_and_forgotten_on_postgres(database):
    with Agent(keep_screenshots=True) as agent:
        agent.memory().add(VISITS)
        assert agent.memory().forget(site="clinic.example").screenshots == 2
        assert colours(agent.memory()) == ["blue"]


def test_retention_takes_old_screenshots_and_leaves_their_events(memory, home):
    before, first = jpegs(memory), memory.events()[0]
    memory._store.database.engine.execute("UPDATE records SET updated = 0 WHERE id = ?", [first.id])
    with Agent(retention_days=30) as agent:
        assert colours(agent.memory()) == ["lime", "blue"] and len(agent.memory().events()) == len(VISITS)
    assert not on_disk(home, before["red"])


def test_the_earliest_make_room_for_new_ones(memory, monkeypatch):
    monkeypatch.setattr(screenshots, "MAX_SCREENSHOTS", 3)
    report = memory.add([VISITS[2] | {"time": "2025-04-01T10:00Z", "screenshot": png_base64("yellow")}])
    assert colours(memory) == ["lime", "blue", "yellow"] and "the earliest were deleted" in report.notices[0]


def test_an_event_is_kept_without_a_picture_that_is_unusable_or_may_show_a_secret(memory):
    card = {"action": "type", "target": {"name": "Card number"}, "value": "4111 1111 1111 1111"}
    later = VISITS[0] | {"time": "2025-05-01T10:00Z"}
    report = memory.add([later | card, later | {"screenshot": "shots/1.png"}])
    assert (report.added, report.screenshots) == (2, 0)
    assert report.notices == ["In 1 row, the screenshot is too large, or no PNG, JPEG or WebP image."]


def test_a_picture_is_bounded_and_loses_its_metadata(monkeypatch):
    noise = Image.frombytes("RGB", (1400, 3000), os.urandom(1400 * 3000 * 3))
    noise.save(photo := BytesIO(), "JPEG", comment=b"home address")
    jpeg = images.to_small_jpeg(photo.getvalue())
    assert opened(jpeg).size == (1024, 1024) and len(base64.b64decode(jpeg)) <= images.MAX_JPEG_BYTES
    assert b"home address" not in base64.b64decode(jpeg)
    noise.resize((8, 8)).save(other := BytesIO(), "TIFF")
    assert images.to_small_jpeg(other.getvalue()) is None and images.to_small_jpeg(photo.getvalue()[:5000]) is None
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    assert images.to_small_jpeg(png_base64("red")) is None
