"""Files of tasks, and what an eval wrote."""

import json

from asusual.evals.results import read_results
from asusual.evals.scoring.summary import score
from asusual.evals.sites.server import HISTORIES


def write_tasks(path, *tasks):
    path.write_text("".join(json.dumps(task) + "\n" for task in tasks))
    return path


def shop_tasks(folder, shop, *ids):
    """Tasks of `sites` as a user's own, on a shop that is already running."""
    lines = HISTORIES.with_name("tasks.jsonl").read_text().replace("{base}", shop.url).splitlines()
    tasks = [task for task in map(json.loads, lines) if task["id"] in ids]
    for task in tasks:
        history = folder / f"{task['user']}.jsonl"
        history.write_text((HISTORIES / history.name).read_text().replace("{base}", shop.url))
        urls = {"entry_url": shop.url, "state_url": f"{shop.url}/__state", "reset_url": f"{shop.url}/__reset"}
        task.update(urls, site=None, history=history.name)
    return write_tasks(folder / "tasks.jsonl", *tasks)


def trials_of(summary):
    return [score(trial) for _, trial in sorted(read_results(summary.out).trials.items())]


def failed(summary):
    return {stage: count for stage, count in summary.failures.items() if count}
