"""The sweep over the history's size."""

import re

import pytest

from asusual.core.errors import InputError
from asusual.core.events import Event
from asusual.evals import evaluate
from asusual.evals.suites.history_size import suite


def test_each_history_holds_the_smaller_one_and_just_one_page_that_a_description_fits():
    made = suite.load_history_size()
    tasks = {size: [task for task in made.tasks if task.history_size == size] for size in (100, 10_000)}
    small, large = (made.history(tasks[size][0]).content.splitlines() for size in tasks)
    assert (len(small), len(large), set(small) <= set(large)) == (100, 10_000, True)
    titles = [set(re.findall(r"\w+", Event.model_validate_json(line).title.lower())) for line in large]
    for task in (task for task in tasks[10_000] if task.kind == "described"):
        said = set(re.findall(r"\w+", task.request.lower()))
        cues = said & set(re.findall(r"\w+", task.gold.preferences[0].constraint.title.lower()))
        missing = [len(cues - title) for title in titles]
        assert missing.count(0) == 1 and missing.count(1) > 0, task.request


def test_the_report_plots_recall_for_each_size_and_condition(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "SIZES", (100, 400))
    summary = evaluate("history-size", only=["dated"], conditions=["ours", "top-k"], out=tmp_path / "out")
    assert summary.node == "retriever"
    assert {size: each.trials for size, each in summary.recall_by_history_size.items()} == {100: 6, 400: 6}
    page = (summary.out / "report.html").read_text()
    assert (page.count("<polyline"), page.count("<circle")) == (2, 4)


def test_the_sweep_refuses_another_role(tmp_path):
    with pytest.raises(InputError, match="scores only the retriever"):
        evaluate("history-size", node="planner", out=tmp_path / "out")
