"""Forgetting, undoing and taking an import back, in the terminal."""

import _thread
import json
import re
import time
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from asusual.cli import cli
from asusual.cli.commands import forget, imports
from asusual.memory.ingestion import event_writer
from asusual.memory.ingestion.import_log import ImportLog

from support.command import invoke
from support.large_history import large_history
from support.visits import shopping, visits

BROWSING = visits(
    "2025-02-07T10:00",
    ("https://mail.find.example/", "Articles"),
    ("https://find.example/search?q=itchy+rash", "itchy rash - Find"),
    ("https://clinic.example/eczema", "Eczema"),
)


@pytest.fixture
def typed(monkeypatch):
    """Runs a command as if at a terminal, with those answers to its questions."""
    for module in (forget, imports):
        monkeypatch.setattr(module, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    return lambda answers, *arguments: CliRunner().invoke(cli, arguments, input=answers)


def follow(said, *more):
    """Runs the command that was suggested last."""
    return invoke(*re.findall(r": asusual (.*)", said)[-1].split(), *more).output


@pytest.fixture
def memory(agent):
    agent.memory().add([*BROWSING, *shopping()])
    return agent.memory()


def test_a_dry_run_lists_what_would_go_and_how_to_narrow_it(memory):
    said = invoke("forget", "--site", "find.example", "--dry-run").output
    assert "mail.find.example (1)" in said and "--no-subdomains" in said and "itchy rash - Find" in said
    assert "1 entry" in invoke("forget", "--site", "find.example", "--no-subdomains", "--dry-run").output
    said = invoke("forget", "--matching", "art", "--dry-run").output
    assert "articles (1)" in said and "--whole-words" in said
    assert "Did you mean clinic.example?" in invoke("forget", "--site", "clinic").output
    assert len(memory.events()) == 18


def test_at_a_terminal_it_offers_the_searches_and_to_keep_the_site_out(memory, typed):
    assert typed("y\ny\nn\n", "forget", "--site", "clinic.example").exit_code == 1
    assert (len(memory.events()), memory.excluded_sites()) == (18, [])
    said = typed("y\ny\ny\n", "forget", "--site", "clinic.example").output
    assert "itchy rash (1)" in said and "Forgot 2 entries" in said
    assert "clinic.example" in invoke("excluded").stdout
    assert "no site" in follow(said)


def test_a_result_of_recall_is_forgotten_by_its_id(memory):
    invoke("forget", "--id", invoke("recall", "plain oak vase", "-k", 1).stdout.splitlines()[0].split()[-1])
    assert not any("vase" in event.url for event in memory.events()) and len(memory.events()) == 15


def test_every_edit_says_what_it_did_and_how_to_take_it_back(memory):
    habit, skill, before = memory.habits()[0], memory.skills()[0], (memory.habits(), memory.skills())
    for command in (
        ("profile", "edit", habit.id, "Newest"),
        ("profile", "add", "size", "M"),
        ("remember", "my shoe size is 43"),
        ("skills", "delete", skill.id),
    ):
        said = invoke(*command).output
        assert (memory.habits(), memory.skills()) != before and "`" not in said
        assert "Undone" in follow(said)
        assert (memory.habits(), memory.skills()) == before
    assert invoke("skills", "changes").stdout.count("(undone)") == 4
    assert "Nothing changed" in invoke("profile", "on", habit.id).stdout

    invoke("profile", "delete", habit.id)
    assert "Restored" in invoke("profile", "restore", invoke("profile", "--deleted").stdout.split()[0]).stdout
    assert "lowest first" in invoke("profile", "--about", "cheapest").stdout


@pytest.mark.parametrize("answer", ["y", "n"])
def test_ctrl_c_on_an_import_says_what_was_kept_and_offers_to_take_it_back(
    memory, tmp_path, monkeypatch, typed, answer
):
    def interrupted(log, *batch):
        if not log.all():
            _thread.interrupt_main()
        note(log, *batch)
        time.sleep(0.1)

    note = ImportLog.record_batch
    monkeypatch.setattr(event_writer, "EVENTS_PER_BATCH", 2)
    monkeypatch.setattr(ImportLog, "record_batch", interrupted)
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, large_history(2000))))
    ran = typed(f"{answer}\n", "import", "all.jsonl")
    assert ran.exit_code and re.search(r"Stopped. What had been read is kept: \d+ entries", ran.output)
    if answer == "n":
        assert "stopped early" in invoke("imports").stdout
        follow(ran.output, "--yes")
    assert len(memory.events()) == 18
