"""The judge's agreement with the apps' own state, on saved runs."""

import re

import pytest

from asusual import InputError, RunResult, SettingsError
from asusual.evals import evaluate, judge_runs
from asusual.evals.trial import Opinion, Trace

from support.command import invoke
from support.evaluating import write_results
from support.model_server import model_server

EXPECT = {"state_has": {"cart": ["sku-hidden"]}}
QUESTIONS = [name for name in Opinion.model_fields if name != "reasons"]


def run(number, *, right, looks_right):
    result = RunResult(run_id=str(number), status="done")
    page = "Added to your cart" if looks_right else "Out of stock"
    return Trace(result=result, state={"cart": ["sku-hidden"] * right}, last_page=page)


def by_the_page(asked):
    return {"reasons": "So the page says.", **dict.fromkeys(QUESTIONS, "Added to your cart" in asked.user)}


@pytest.fixture
def folder(tmp_path):
    """Six runs that did the work, and two that did not, one of which looks as if it had."""
    runs = {f"task-{n}": run(n, right=n < 6, looks_right=n < 7) for n in range(8)}
    return write_results(tmp_path / "out", EXPECT, runs)


def test_judge_gets_failures_and_successes_and_never_the_state(folder):
    with model_server(Opinion=by_the_page) as server:
        summary = judge_runs(folder, limit=4, **server.settings)
        agreement = summary.state_agreement
        assert (agreement.score, agreement.trials) == (0.75, 4)
        assert {name: (part.score, part.trials) for name, part in agreement.parts.items()} == {
            "done": (1, 2),
            "undone": (0.5, 2),
        }
        assert not any(word in asked.user for asked in server.requests for word in ("sku-hidden", "task-"))
        page = (folder / "report.html").read_text()
        assert summary.success == 0.75 and "Agreement with the apps" in page
        assert re.search(r"<th>pweb.use</th>\s*<td[^>]*>\s*<b>0.75", page)

        assert judge_runs(folder, **server.settings).state_agreement.score == 0.875
        assert len(server.requests) == 8
    assert re.search(r"Agreement 0.88 .*: runs on which the judge", invoke("eval", "score", folder).stdout)


def test_it_says_what_it_lacks(folder):
    with pytest.raises(SettingsError, match="The judge needs a model"):
        judge_runs(folder)
    unrun = evaluate(node="loop_detector", limit=1).out
    with model_server() as server, pytest.raises(InputError, match="has no run with checks of its own"):
        judge_runs(unrun, **server.settings)
