"""Files of tasks, and what an eval wrote."""

import json

from asusual.evals.results import ResultsHeader, ResultsLog, read_results
from asusual.evals.scoring.summary import score_trial
from asusual.evals.sites.app_server import HISTORIES_DIR
from asusual.evals.tasks import EvalTask
from asusual.evals.trial import Trial


def write_tasks(path, *tasks):
    path.write_text("".join(json.dumps(task) + "\n" for task in tasks))
    return path


def shop_tasks(folder, shop, *ids):
    """Tasks of `sites` as a user's own, on a shop that is already running."""
    lines = HISTORIES_DIR.with_name("tasks.jsonl").read_text().replace("{base}", shop.url).splitlines()
    tasks = [task for task in map(json.loads, lines) if task["id"] in ids]
    for task in tasks:
        history = folder / f"{task['user']}.jsonl"
        history.write_text((HISTORIES_DIR / history.name).read_text().replace("{base}", shop.url))
        urls = {"entry_url": shop.url, "state_url": f"{shop.url}/__state", "reset_url": f"{shop.url}/__reset"}
        task.update(urls, site=None, history=history.name)
    return write_tasks(folder / "tasks.jsonl", *tasks)


def write_results(folder, expect, traces):
    """The folder of an eval of `sites` whose trials had these traces, by task id."""
    folder.mkdir(exist_ok=True)
    heading = ResultsHeader(suite="sites", reach="run", settings={}, conditions=["ours"], tasks=list(traces))
    results = ResultsLog(folder, heading)
    results.add(heading)
    for id, trace in traces.items():
        task = EvalTask(id=id, request="add a mug to my cart", site="shop", expect=expect)
        results.add(Trial(task=task, condition="ours", reach="run", trace=trace))
    return folder


def trials_of(summary):
    return [score_trial(trial) for _, trial in sorted(read_results(summary.out).trials.items())]


def failed(summary):
    return {stage: count for stage, count in summary.failures.items() if count}
