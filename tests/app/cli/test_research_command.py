"""Research at the terminal, and the eval suite."""

import json
from pathlib import Path

import pytest
from rich.prompt import Prompt

from asusual import InputError
from asusual.cli.questions import ask_for_plan_review
from asusual.evals.research.suite import evaluate_research

from support.command import invoke
from support.model_server import Completion, model_server
from support.research import BEES, NUMBERS, PAPERS, REQUEST, SCRIPTS, checking, researcher, write_documents


def test_actions_are_ticked_edited_and_added_at_the_terminal(monkeypatch, capsys):
    typed = iter(["1 wild bees", "3", "5 Suggest a survey.", "+ End with a summary.", ""])
    monkeypatch.setattr(Prompt, "ask", lambda *_, **__: next(typed))
    with researcher(ActionSearches={"actions": []}, FactCheck=checking(denies=["survey"])) as it:
        paused = it.agent.run(REQUEST, review=True)
        result = it.agent.resume(paused.run_id, ask_for_plan_review(paused))
    offered = " ".join(capsys.readouterr().err.split())
    assert f"Style 4 [x] Give the size of each effect. From your profile: {NUMBERS}" in offered
    assert it.terms_sent == ["wild bees", "trimming moths", "planting costs"]
    shown = " ".join(invoke("runs", result.run_id).stdout.split())
    assert f"{BEES}. A2" in shown and "✓ A5 End with a summary." in shown
    assert "✗ A4 Suggest a survey. Not carried out: It is not there." in shown


@pytest.fixture
def data():
    write_documents(Path("data/users/kim"))
    Path("data/requests.jsonl").write_text(json.dumps({"id": "r1", "user": "kim", "request": REQUEST}))
    Path("data/corpus.jsonl").write_text("\n".join(paper.model_dump_json() for paper in PAPERS))
    return Path("data")


@pytest.mark.slow
def test_the_suite_scores_by_its_own_judge_beside_no_profile(data, monkeypatch):
    sentences = [
        {"number": 1, "factual": True, "supporting": [1], "supported": True},
        {"number": 2, "factual": True, "supporting": [2], "supported": False},
    ]
    grades = {"sentences": sentences, "actions": [{"number": 1, "followed": True}, {"number": 2, "followed": False}]}
    with model_server(**SCRIPTS, ReportGrades=grades) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        shown = " ".join(invoke("eval", "research", "--data", data, "--out", "out").stdout.split())
    assert "Profile of kim: 2 entries, real quotes 1.00 (3 of 3)" in shown
    assert "citation precision 0.50 (1 of 2) 0.50 (1 of 2) citation recall 0.50 (1 of 2)" in shown
    assert "ticked actions followed 0.50 (1 of 2) 1.00 (1 of 1)" in shown
    assert "listed as not carried out 0.00 (0 of 1) -" in shown
    with_profile, without = (asked.user for asked in server.asked("ResearchPlan"))
    assert NUMBERS in with_profile and NUMBERS not in without
    assert "2. Give the size of each effect." in server.asked("ReportGrades")[1].user
    assert BEES in Path("out/r1.ours.html").read_text()


async def test_a_run_with_no_report_has_followed_no_action(data, monkeypatch):
    with model_server(**SCRIPTS | {"WrittenReport": Completion(refusal="No.")}) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        summary = await evaluate_research(data, conditions=["ours"])
    assert str(summary.conditions["ours"]["actions"]) == "0.00 (0 of 2)"
    assert "could not write" in summary.notices[0]
    assert summary.out.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("corpus.jsonl", '{"title": "T"}', "corpus.jsonl, line 1: abstract"),
        ("requests.jsonl", '{"id": "r", "user": "lee", "request": "x"}', "no such folder"),
        ("requests.jsonl", "", "is empty"),
        ("notes.txt", "", "needs a model"),
    ],
)
async def test_the_suite_names_what_is_wrong_with_its_input(data, file, text, said):
    (data / file).write_text(text)
    with pytest.raises(InputError, match=said):
        await evaluate_research(data)
