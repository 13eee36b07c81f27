import json
import os
from functools import partial
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from asusual.cli.commands import imports, record
from asusual.core.errors import InputError
from asusual.tools.recorder import session

from support.history_files import chrome
from support.pages import serve

A = "https://a.example/"


def run(command, *arguments, code=0):
    (cli := typer.Typer()).command()(command)
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def test_import_explains_skipped_rows_adds_nothing_twice_and_stores_no_token(home):
    Path("a.csv").write_text(f"date,url\n03/04/2025,{A}?token=Zx81kqPl00\nsoon,{A}\n")
    said = run(imports.import_history, "a.csv", "--date-order", "dmy")
    assert "1 entry added, 1 skipped" in said
    assert "line 3: the time cannot be read" in said
    again = json.loads(run(imports.import_history, "a.csv", "--date-order", "dmy", "--json"))
    assert (again["added"], again["duplicates"]) == (0, 1)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"a.example" in stored
    assert b"Zx81kqPl00" not in stored


def test_file_with_only_faulty_rows_exits_as_not_done():
    Path("a.jsonl").write_text('{"time": "soon", "action": "visit"}')
    assert "0 entries added" in run(imports.import_history, "a.jsonl", code=1)


def test_browser_option_reads_every_profile_of_a_running_browser(tmp_path, monkeypatch):
    monkeypatch.setattr("asusual.memory.importers.browser_profiles._system", lambda: "linux")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    running = [chrome(tmp_path / "vivaldi" / name / "History", [A + name]) for name in ("Default", "Work")]
    assert json.loads(run(imports.import_history, "--browser", "vivaldi", "--json"))["added"] == len(running)


def test_recording_saved_again_later_adds_nothing(agent):
    Path("steps").write_text(json.dumps({"steps": [{"type": "navigate", "url": A}] * 2}))
    first = agent.memory().import_file("steps")
    os.utime("steps", (1e9, 1e9))
    assert (first.added, agent.memory().import_file("steps").added) == (2, 0)


def test_record_keeps_what_was_seen_until_ctrl_c(agent, monkeypatch):
    class Interrupted(session.Recorder):
        async def wait_closed(self, seconds):
            while not any(hit.path == "/shown" for hit in site.hits):
                await super().wait_closed(0)
            await super().wait_closed(0)
            raise KeyboardInterrupt

    monkeypatch.setattr(session, "Recorder", partial(Interrupted, headless=True))
    with serve({"/": "<title>Maps</title><body onload=\"fetch('/shown')\">"}) as site:
        assert "1 entry added" in run(record.record, site.url.removeprefix("http://"), "--user", "sam")
    assert [(event.url, event.title) for event in agent.memory("sam").events()] == [(site.url + "/", "Maps")]


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (imports.import_history, [], "nothing to import"),
        (imports.import_history, ["--profile", "Work"], "Add --browser"),
        (record.record, ["file:///etc"], "not a web address"),
    ],
)
def test_bad_arguments_say_what_to_give(command, arguments, message):
    with pytest.raises(InputError, match=message):
        run(command, *arguments)
