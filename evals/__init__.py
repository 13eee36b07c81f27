"""Evaluation of the agent and of its roles, and benchmarks. The names in `__all__` are public.

An eval goes through these modules in order:

- `api` or a client of `graph` starts it, `config` selects its trials, and `session` schedules them.
- `harness` runs each trial and records a trace, which `results` appends to the eval's folder.
- `scoring` turns the traces into scores by code. `grading` has a model grade the runs that code cannot check.
- `report` writes the summary and the HTML report, and `comparison` compares two evals.

A *task* (`tasks`) is a request with its expected outcome and its *gold* labels, the correct intent and constraints.
Tasks come from `suites`, from `cases` or from a file. A *condition* (`conditions`) is a variant of the agent: an
ablation, an oracle or one of the `baselines`. A *trial* (`trial`) is one task under one condition. An *app* is a web
application that the eval serves itself (`sites`).

`research`, `calibration` and `bench` are separate: they measure reports, habit confidence and speed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asusual.evals.api import evaluate
    from asusual.evals.comparison import compare
    from asusual.evals.grading.agreement import judge_runs
    from asusual.evals.report.writer import rescore
    from asusual.evals.scoring.summary import Summary

_LAZY_EXPORTS = {
    "Summary": ".scoring.summary",
    "judge_runs": ".grading.agreement",
    "compare": ".comparison",
    "evaluate": ".api",
    "rescore": ".report.writer",
}
__all__ = ["Summary", "compare", "evaluate", "judge_runs", "rescore"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name], __name__), name)
