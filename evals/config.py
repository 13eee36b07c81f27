"""An eval's options, their validation, and the trials that they select."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from asusual.core.errors import InputError
from asusual.core.roles import ROLE_METHODS
from asusual.core.users import DEFAULT_USER
from asusual.evals.cases.suite import ROLES_WITH_CASES
from asusual.evals.conditions import CONDITIONS_NEEDING_GOLD, split_condition
from asusual.evals.suites.registry import SUITES
from asusual.evals.tasks import EvalTask
from asusual.evals.trial import Trial, TrialDepth

_DEPTH_BY_ROLE: dict[str | None, TrialDepth] = {"retriever": "retrieve", "extractor": "resolve", "planner": "plan"}


@dataclass
class EvalConfig:
    """What to evaluate. It names files and code, so it is never built from a client's unchecked input."""

    suite: str
    """A suite's name, or the path of a task file."""
    node: str | None = None
    """A role to score alone, on gold inputs."""
    conditions: Sequence[str] = ()
    only: Sequence[str] = ()
    """Keep the tasks that have one of these in their id, or as their kind or app."""
    limit: int | None = None
    all: bool = False
    """Run the whole suite, if it runs a sample by default."""
    resolve_only: bool = False
    repeat: bool = False
    """Run each task a second time in the same memory, to measure learning."""
    workers: int | None = None
    out: Path | None = None
    results_dir: Path = Path("eval-results")
    """Where a folder for the results is created if `out` is not set."""
    data: Path | None = None
    """The folder of a suite whose data is not bundled."""
    ray: str | None = None
    """The address of a Ray cluster to run the trials on."""
    user: str = DEFAULT_USER
    """The user whose rated runs the judge is checked against."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Settings and roles, as `Agent` takes them."""
    progress: Callable[[int, int], None] | None = None


def with_suite_role(config: EvalConfig) -> EvalConfig:
    """Sets `node` for a suite that can score only one role, because its sites do not exist."""
    suite = SUITES.get(config.suite)
    node = suite.node if suite else None
    if node and config.node not in (None, node):
        raise InputError(f"{config.suite} scores only the {node}. Leave out --node.")
    return replace(config, node=node or config.node)


def trial_depth(config: EvalConfig) -> TrialDepth:
    """Validates the options and returns how far each trial goes."""
    if config.node not in (None, *ROLE_METHODS):
        raise InputError(f"There is no role {config.node!r}. Choose from: {', '.join(ROLE_METHODS)}.")
    for name in ("limit", "workers"):
        if (count := getattr(config, name)) is not None and count < 1:
            raise InputError(f"--{name} must be at least 1, not {count}.")
    depth: TrialDepth = "case" if config.node in ROLES_WITH_CASES else _DEPTH_BY_ROLE.get(config.node, "run")
    if config.resolve_only and depth == "run" and config.node:
        raise InputError(f"The {config.node} cannot be scored without a browser. Leave out --resolve-only.")
    if config.repeat and (config.resolve_only or config.node):
        raise InputError("--repeat measures what whole runs learn. Leave out --resolve-only and --node.")
    return "resolve" if config.resolve_only and depth == "run" else depth


def select_trials(
    config: EvalConfig, tasks: list[EvalTask], conditions: list[str], depth: TrialDepth
) -> tuple[list[Trial], list[str]]:
    """Returns a trial for each selected task and condition, and notices about the selection.

    A task that one condition cannot use is left out of all of them, so that their metrics are comparable.
    """
    tasks = _filter_tasks(tasks, config.only)
    missing = [_missing_gold(task, config.node, conditions, depth) for task in tasks]
    usable = [task for task, labels in zip(tasks, missing, strict=True) if not labels]
    if not usable:
        raise InputError(f"None of the {len(tasks)} tasks can be scored this way: they have no {missing[0]}.")
    notices = [
        f"{count} of {len(tasks)} tasks are left out: they have no {labels}."
        for labels, count in Counter(filter(None, missing)).items()
    ]
    selected = usable[: config.limit]
    without_reset = sum(not (task.app or task.reset_url) for task in selected)
    if config.repeat and without_reset:
        notices.append(
            f"{without_reset} of {len(selected)} tasks have no reset_url, so a repeat meets what the first run left."
        )
    trials = [
        Trial(task=task, condition=condition, reach=depth, node=config.node, repeat=config.repeat)
        for task in selected
        for condition in conditions
    ]
    return trials, notices


def _filter_tasks(tasks: list[EvalTask], only: Sequence[str]) -> list[EvalTask]:
    words = [word.strip().casefold() for text in only for word in text.split(",") if word.strip()]
    tasks = [task for task in tasks if not words or any(_matches_filter(task, word) for word in words)]
    if not tasks:
        raise InputError(
            f"No task has {' or '.join(words)} in its id, kind or site." if words else "There are no tasks."
        )
    return tasks


def _matches_filter(task: EvalTask, word: str) -> bool:
    return word in task.id.casefold() or word in (task.kind.casefold(), task.app)


def _missing_gold(task: EvalTask, node: str | None, conditions: list[str], depth: TrialDepth) -> str | None:
    """Names the gold labels that this eval needs and the task lacks, or returns None if the task is usable."""
    has_oracle = any(split_condition(condition) & CONDITIONS_NEEDING_GOLD for condition in conditions)
    needs_gold = depth != "run" or node or has_oracle
    if depth == "case" or not needs_gold:
        return None
    if task.gold is None:
        return "gold"
    if depth == "retrieve" and not any(preference.evidence for preference in task.gold.preferences):
        return "gold episodes"
    if node and depth in ("plan", "run") and task.gold.unanswerable:
        return "gold constraints"
    return None
