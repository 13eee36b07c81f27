from asusual.evals.config import EvalConfig, select_trials
from asusual.evals.tasks import EvalTask


def test_tasks_that_are_left_out_are_counted_by_what_they_lack():
    preference = {"constraint": {"kind": "sort", "key": "sort", "value": "Newest"}, "evidence": ["2026-01-01T10:00Z"]}
    golds = {"usable": {"preferences": [preference]}, "unlabelled": None, "no-episodes": {}}
    tasks = [EvalTask(id=name, request="show me news", gold=gold) for name, gold in golds.items()]
    trials, notices = select_trials(EvalConfig("tasks.jsonl", node="retriever"), tasks, ["ours"], "retrieve")
    assert [trial.task.id for trial in trials] == ["usable"]
    assert notices == [
        "1 of 3 tasks are left out: they have no gold.",
        "1 of 3 tasks are left out: they have no gold episodes.",
    ]
