import json
import os
import re
import runpy
import signal

import pytest

from asusual import InputError
from asusual.core.errors import BrowserError
from asusual.core.page import Action
from asusual.evals import compare, evaluate, rescore
from asusual.evals.results import lock_results_folder
from asusual.tools.browser.session import open_browser

from support import faulty_roles
from support.command import asusual, invoke
from support.evaluating import write_tasks
from support.pages import serve
from support.paths import CHECKOUT
from support.shoppers import LOOK, add_history

QUICK = {"suite": "sites", "only": "shop-dual-01,shop-triple", "limit": 3, "resolve_only": True}
QUICK_FLAGS = ("eval", "sites", "--only", QUICK["only"], "--limit", 3, "--resolve-only")


def test_swapped_role_is_scored_compared_and_scored_again(tmp_path):
    default = json.loads(invoke(*QUICK_FLAGS, "--out", "a", "--json").stdout)
    assert (default["success"], default["nodes"]["extractor"]["score"], sum(default["failures"].values())) == (1, 1, 0)
    said = invoke(*QUICK_FLAGS, "--out", "b", "--use", "extractor=support.faulty_roles:SortDroppingExtractor").stdout
    assert re.search(r"failed at extraction +3", said) and str(tmp_path / "b" / "report.html") in said

    assert re.search(r"success +1.00 +0.00 +-1.00 .* 0 +3 +0.250", invoke("eval", "compare", "a", "b").stdout)
    (tmp_path / "a" / "report.html").unlink()
    assert json.loads(invoke("eval", "score", "a", "--json").stdout) == default
    assert (tmp_path / "a" / "report.html").exists()


def test_results_say_what_was_run_and_hold_no_key(home):
    out = evaluate(**QUICK, max_steps=7, openai_api_key="sk-secret", database_url="postgresql://unused").out
    text = (out / "results.jsonl").read_text()
    heading = json.loads(text.splitlines()[0])["heading"]
    assert heading["settings"]["max_steps"] == 7 and heading["versions"]["langgraph"] and heading["machine"]
    assert ("commit" in heading) == (CHECKOUT / ".git").exists()
    assert "sk-secret" not in text and not home.exists()


def test_scoring_again_reads_the_traces_and_not_the_saved_scores():
    file = evaluate(**QUICK).out / "results.jsonl"
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    lines[1]["trial"]["trace"]["resolution"]["constraints"] = []
    write_tasks(file, *lines)
    assert rescore(file.parent).failures["extraction"] == 1


def test_killed_eval_resumes_where_it_was(tmp_path):
    scratch, calls = tmp_path / "tmp", tmp_path / "calls"
    scratch.mkdir()
    command = (*QUICK_FLAGS, "--workers", 1, "--use", "extractor=support.faulty_roles:SelfKillingExtractor", "--json")
    variables = {"CALLS": str(calls), "PYTHONPATH": str(CHECKOUT / "tests"), "TMPDIR": str(scratch)}
    assert asusual(*command, **variables).returncode == -signal.SIGKILL
    (results,) = tmp_path.glob("eval-results/*/results.jsonl")
    results.write_text(results.read_text() + '{"trial": {"task": {"id": "half a li')

    summary = json.loads(asusual(*command, **variables).stdout)
    assert (summary["trials"], summary["success"], len(calls.read_text().split())) == (3, 1, 4)
    assert "2 of 3 trials were already in the folder." in summary["notices"]
    assert rescore(results.parent).trials == 3 and list(scratch.glob("asusual-*")) == []


def test_finished_eval_is_not_resumed_by_default_and_another_is_never_mixed_in():
    first, second = evaluate(node="loop_detector").out, evaluate(node="loop_detector").out
    assert first != second
    with pytest.raises(InputError, match="another loop_detector"):
        evaluate(node="loop_detector", out=first, loop_detector=faulty_roles.AlwaysStopLoopDetector)
    with lock_results_folder(first), pytest.raises(InputError, match="Another eval is writing"):
        evaluate(node="loop_detector", out=first)


def test_saved_run_becomes_a_task_that_runs_on_a_copy_of_the_memory(agent, shop):
    add_history(agent, shop)
    run = agent.run(LOOK, "alex")
    invoke("eval", "add", run.run_id, "mine.jsonl", "--user", "alex")
    summary = evaluate("mine.jsonl", conditions=["ours", "no-preference-memory"])
    assert [each.success for each in summary.conditions.values()] == [1, 0]
    assert summary.nodes["extractor"].score == summary.nodes["retriever"].score == 1 and len(agent.runs("alex")) == 1
    assert compare(f"{summary.out}:no-preference-memory", summary).mended == [f"run-{run.run_id}"]


def test_task_in_the_docs_is_a_valid_one(tmp_path):
    (example,) = re.findall(r"^```json\n(.*?)^```", (CHECKOUT / "docs/evals.md").read_text(), re.S | re.M)
    (tmp_path / json.loads(example)["history"]).write_text(
        '{"time": "2026-01-01T10:00Z", "action": "visit", "url": "https://a.example/"}'
    )
    summary = evaluate(write_tasks(tmp_path / "mine.jsonl", json.loads(example)), resolve_only=True)
    assert (summary.trials, summary.nodes["extractor"].parts["recall"].score) == (1, 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"suite": "arenna"}, "no suite or file 'arenna'"),
        ({"suite": "persona2web"}, "needs --data"),
        ({"suite": "persona2web", "data": "."}, "no personalization_1"),
        ({"node": "thinker"}, "no role 'thinker'"),
        ({"node": "policy", "resolve_only": True}, "without a browser"),
        ({"conditions": "oracel"}, "no condition 'oracel'"),
        ({"conditions": "pacmem"}, "needs a model"),
        ({"only": "nothing-like-it"}, "No task has nothing-like-it"),
        ({"limit": 0}, "at least 1"),
        ({"planner": "no.such:Thing"}, "cannot be loaded"),
        ({"ray": "local"}, "address of a running cluster"),
        ({"suite": "misspelt.jsonl"}, "line 1: expect.url_hass"),
        ({"suite": "unchecked.jsonl"}, "only a model can judge"),
        ({"suite": "unchecked.jsonl", "resolve_only": True}, "they have no gold"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, said, tmp_path):
    write_tasks(tmp_path / "misspelt.jsonl", {"id": "a", "request": "b", "expect": {"url_hass": []}})
    write_tasks(tmp_path / "unchecked.jsonl", {"id": "a", "request": "b"})
    with pytest.raises(InputError, match=re.escape(said)) as raised:
        evaluate(**arguments)
    assert "\n" not in str(raised.value) and not (tmp_path / "eval-results").exists()


def test_missing_browser_ends_the_eval_instead_of_failing_every_task():
    with pytest.raises(BrowserError):
        evaluate(limit=2, chromium="/no/browser")


def test_site_that_is_down_is_the_environments_failure(tmp_path):
    with serve({}) as site:
        task = {"id": "a", "request": "show me mugs", "start_url": site.url, "reset_url": site.url, "expect": {}}
        assert evaluate(write_tasks(tmp_path / "mine.jsonl", task)).failures["environment"] == 1


async def test_report_stands_alone_in_a_browser_and_shows_a_tasks_words_as_text(settings, tmp_path):
    request = "show me <img src=/stolen> mugs"
    gold = {"preferences": [{"type": "order", "constraint": {"kind": "sort", "key": "sort", "value": "Newest"}}]}
    tasks = write_tasks(tmp_path / "mine.jsonl", {"id": "a", "request": request, "gold": gold})
    out = evaluate(tasks, resolve_only=True, conditions="ours,oracle").out
    with serve({"/": (out / "report.html").read_text()}) as site:
        async with await open_browser(settings.model_copy(update={"allowed_sites": ["127.0.0.1"]})) as browser:
            page = await browser.perform(Action(kind="navigate", value=site.url))
    for text in (request, "Evidence retrieved", "Success by preference type", "oracle", "✗ retrieval"):
        assert text in page.text
    assert {hit.path for hit in site.hits} <= {"/", "/favicon.ico"}


def test_custom_role_example_scores_its_guard_below_the_default(capsys):
    runpy.run_path(os.fspath(CHECKOUT / "examples/custom_role.py"))["main"]()
    default, yours = map(float, re.findall(r"^\w+: ([\d.]+)", capsys.readouterr().out, re.M))
    assert 0 < yours < default
