"""Histories that carry screenshots: BrowserGym's traces, browser-use's runs and our own recordings."""

import asyncio
import gzip
import json
import os
import pickle
import shutil
import tempfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual import HistoryFileError
from asusual.memory.importers.recordings import browsergym
from asusual.memory.importers.recordings.safe_pickle import parse_pickle
from asusual.tools.recorder import session

from support.command import invoke
from support.history_files import read
from support.pages import serve
from support.pictures import colour_of, kept_colours, png, png_base64
from support.recording import user_in

SHOP = "https://shop.example"
STARTED = 1741953600
# By BrowserGym's id: the tag, its type, and the role and name in the accessibility tree.
CONTROLS = {
    "1": ("INPUT", "search", "searchbox", "Search"),
    "2": ("SELECT", "", "combobox", "Sort by"),
    "3": ("A", "", "link", "Blue kettle"),
}


@dataclass
class StepTimestamps:
    env_stop: float


@dataclass
class StepInfo:
    obs: dict
    action: object
    profiling: StepTimestamps
    agent_info: object = None


def observation(path, controls, error):
    strings = list(dict.fromkeys(["bid", "type", *controls, *(text for it in controls.values() for text in it)]))
    at = strings.index
    nodes = {
        "nodeName": [at(tag) for tag, *_ in controls.values()],
        "attributes": [[0, at(bid), 1, at(it[1])] for bid, it in controls.items()],
    }
    tree = [{"browsergym_id": b, "role": {"value": it[2]}, "name": {"value": it[3]}} for b, it in controls.items()]
    return {
        "url": SHOP + path,
        "open_pages_urls": ("about:blank", SHOP + path),
        "open_pages_titles": ("", f"Page {path}"),
        "active_page_index": np.asarray([1]),
        "dom_object": {"strings": strings, "documents": [{"nodes": nodes}]},
        "axtree_object": {"nodes": tree},
        "last_action_error": error,
    }


def write_step(folder, number, path, action, colour="red", controls=CONTROLS, error="", agent_info=None):
    folder.mkdir(parents=True, exist_ok=True)
    step = StepInfo(observation(path, controls, error), action, StepTimestamps(STARTED + 5 * number), agent_info)
    (folder / f"step_{number}.pkl.gz").write_bytes(gzip.compress(pickle.dumps(step)))
    (folder / f"screenshot_step_{number}.png").write_bytes(png(colour))


@pytest.fixture
def trace(tmp_path):
    folder = tmp_path / "study" / "2025-03-14_GenericAgent_on_shop_7"
    write_step(folder, 0, "/", "fill('1', 'kettle')\npress('1', 'Enter')", "red")
    write_step(folder, 1, "/search", "I will sort.\n```\nselect_option(bid='2', options=['Newest'])\n```", "lime")
    write_step(folder, 2, "/search?new", "click('2')", "blue")
    write_step(folder, 3, "/search?new", "click('3')", "blue", error="TimeoutError")
    write_step(folder, 10, "/kettle", None, "yellow")
    (folder / "summary_info.json").write_text('{"n_steps": 4}')
    return folder


def told(events):
    return [(e.action, e.target and e.target.name, e.value, e.screenshot and colour_of(e.screenshot)) for e in events]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_trace_gives_an_agents_events_each_with_its_page(trace, zipped):
    path = Path(shutil.make_archive("study", "zip", trace.parent)) if zipped else trace.parent
    events, skipped = read(path, screenshots=True)
    assert told(events) == [
        ("type", "Search", "kettle", "red"),
        ("submit", "Search", None, None),
        ("select", "Sort by", "Newest", "lime"),
        ("visit", None, None, "blue"),
        ("click", "Blue kettle", None, None),
        ("visit", None, None, "yellow"),
    ]
    assert (events[2].title, events[2].time.timestamp()) == ("Page /search", STARTED + 5)
    assert all(event.by_agent for event in events) and [it.reason for it in skipped] == ["the agent's action failed"]
    assert not any(event.screenshot for event in read(path)[0])


def test_the_command_imports_a_trace_and_forgets_it(trace, agent):
    report = json.loads(invoke("import", trace, "--screenshots", "--json").stdout)
    assert (report["format"], report["added"], report["screenshots"]) == ("browsergym", 6, 4)
    assert kept_colours(agent.memory())[-1] == ("visit", f"{SHOP}/kettle", "yellow")
    assert "4 screenshots" in invoke("forget", "--site", "shop.example", "--yes").output


def test_nothing_in_a_trace_is_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    action = f"click(__import__('os').mkdir({str(tmp_path / 'evaluated')!r}))\nclick('3')"
    write_step(tmp_path / "trace", 0, "/", action, agent_info=MakesFolder())
    assert told(read(tmp_path / "trace")[0]) == [("click", "Blue kettle", None, None)]
    assert not {"unpickled", "evaluated"} & set(os.listdir(tmp_path))  # noqa: PTH208


def test_bad_steps_are_named_and_the_others_are_read(trace, monkeypatch, tmp_path):
    monkeypatch.setattr(browsergym, "MAX_PICKLE_BYTES", 2**20)
    whole = gzip.decompress((trace / "step_0.pkl.gz").read_bytes())
    for number, content in enumerate([whole[:200], pickle.dumps([1]), pickle.dumps(" " * 2**20)]):
        (trace / f"step_{number}.pkl.gz").write_bytes(gzip.compress(content))
    (trace / "step_3.pkl.gz").write_text("no gzip")
    (tmp_path / "other.png").write_bytes(png("red"))
    (trace / "screenshot_step_10.png").unlink()
    (trace / "screenshot_step_10.png").symlink_to(tmp_path / "other.png")
    events, skipped = read(trace, screenshots=True)
    assert told(events) == [("visit", None, None, None)]
    for step, cause in zip(skipped, ("damaged", "no step of", "over the limit", "damaged"), strict=True):
        assert cause in step.reason
    with pytest.raises(HistoryFileError, match="Give the folder"):
        read(trace / "step_0.pkl.gz")


def test_a_traces_page_with_a_password_field_has_neither_its_value_nor_a_screenshot(tmp_path):
    sign_in = {"1": ("INPUT", "password", "textbox", "Word")}
    write_step(tmp_path / "trace", 0, "/welcome", "noop()", controls=sign_in)
    write_step(tmp_path / "trace", 1, "/login", "fill('1', 'otter')", controls=sign_in)
    write_step(tmp_path / "trace", 2, "/home", None, "blue")
    expected = [("visit", None, None, None), ("type", "Word", None, None), ("visit", None, None, "blue")]
    assert told(read(tmp_path / "trace", screenshots=True)[0]) == expected


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(PLAIN, st.integers(2, pickle.HIGHEST_PROTOCOL))
def test_plain_data_is_read_as_pickle_would_read_it(value, protocol):
    others = [np.arange(3), {1, 2}, b"bytes", OrderedDict(a=(1, 2, 3, 4)), StepTimestamps(1.5)]
    *_, ordered, instance, first, second = parse_pickle(pickle.dumps([*others, value, value], protocol))
    assert (ordered, instance, first, second) == ({"a": [1, 2, 3, 4]}, {"env_stop": 1.5}, value, value)


@given(st.integers(0, 600), st.binary(min_size=1, max_size=4))
def test_a_corrupted_step_is_read_or_skipped(at, noise):
    pickled = pickle.dumps(StepInfo(observation("/", CONTROLS, ""), "click('3')", StepTimestamps(STARTED)))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "step_0.pkl.gz").write_bytes(gzip.compress(pickled[:at] + noise + pickled[at + len(noise) :]))
        assert any(read(Path(folder), screenshots=True))


def browser_use_run(path, *states):
    steps = [
        {"result": [], "state": {"url": f"{SHOP}/{n}"} | state, "metadata": {"step_start_time": STARTED + n}}
        for n, state in enumerate(states)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"history": steps}))
    return path


def picture(path, colour, saved=STARTED + 5):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png(colour))
    os.utime(path, (saved, saved))
    return {"screenshot_path": str(path)}


def colours(path):
    return [colour for *_, colour in told(read(path, screenshots=True)[0])]


@pytest.mark.parametrize("zipped", [False, True])
def test_browser_use_screenshots_are_read_inline_and_beside_the_history(tmp_path, zipped):
    folder, of_run = tmp_path / "run", "browser_use_agent_06a1-7f_1741953600/screenshots/step_3.png"
    picture(folder / "shots" / "1.png", "lime")
    picture(folder / of_run, "blue")
    states = [
        {"screenshot": png_base64("red")},
        {"screenshot_path": "shots/1.png"},
        {"screenshot_path": f"/x/{of_run}"},
    ]
    history = browser_use_run(folder / "history.json", *states)
    assert colours(Path(shutil.make_archive("run", "zip", folder)) if zipped else history) == ["red", "lime", "blue"]
    assert not any(event.screenshot for event in read(history)[0])


def test_a_path_leaves_the_historys_folder_only_for_browser_uses_own_picture_of_that_step(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    of_run = tmp_path / "temp" / "browser_use_agent_06a1_1741953600" / "screenshots"
    private = picture(tmp_path / "private.png", "red")
    states = [
        picture(of_run / "step_1.png", "lime"),
        picture(of_run / "step_2.png", "red", saved=STARTED - 86_400),
        private,
        *({"screenshot_path": name} for name in ("../private.png", "link.png", str(of_run / "step_3.png"), "a\0b")),
    ]
    history = browser_use_run(tmp_path / "run" / "history.json", *states)
    for link in (history.with_name("link.png"), of_run / "step_3.png"):
        link.symlink_to(private["screenshot_path"])
    assert colours(history) == ["lime", *[None] * 6]
    assert "In 6 rows, the screenshot is missing" in invoke("import", history, "--screenshots").output


def test_browser_use_keeps_no_screenshot_of_a_page_where_a_secret_was_typed(tmp_path):
    field = {"node_name": "INPUT", "attributes": {"type": "password"}}
    history = browser_use_run(tmp_path / "history.json", *[{"screenshot": png_base64(c)} for c in ("red", "blue")])
    run = json.loads(history.read_text())
    run["history"][0]["model_output"] = {"action": [{"input": {"text": "otter"}}]}
    run["history"][0]["state"]["interacted_element"] = [field]
    history.write_text(json.dumps(run))
    assert colours(history) == [None, "blue"]


def test_a_recording_pictures_pages_but_none_that_shows_a_secret_field(agent, monkeypatch):
    class Browsing(session.Recorder):
        def __init__(self, settings, **options):
            super().__init__(settings, headless=True, **options)

        async def open(self, url):
            await super().open(url)
            async with user_in(self, url) as user:
                for path in pages:
                    await super().open(url + path)
                    await user.look_at(path)
                    await asyncio.gather(*self._tasks)

    monkeypatch.setattr(session, "Recorder", Browsing)
    monkeypatch.setattr(session, "_SCREENSHOT_DELAYS", [0.5])
    with serve({"/": "<input autocomplete=cc-number>"}) as payments:
        pages = {
            "plain": "<input aria-label=Search><input type=password hidden>",
            "password": "<input type=password>",
            "label": "<label>Card number <input></label>",
            "shadow": "<div><template shadowrootmode=open><input type=password></template></div>",
            "frame": f"<iframe src='{payments.url.replace('127.0.0.1', 'localhost')}/'></iframe>",
            "harmless": "<iframe srcdoc='<input aria-label=Town>' height=20></iframe>",
        }
        routes = {f"/{path}": f"<body bgcolor=blue>{html}" for path, html in pages.items()}
        with serve(routes | {"/": "<input type=password>"}) as site:
            invoke("record", f"{site.url}/", "--screenshots")
    assert len(agent.memory().events()) == len(pages) + 1
    assert kept_colours(agent.memory()) == [("visit", f"{site.url}/{path}", "blue") for path in ("plain", "harmless")]
