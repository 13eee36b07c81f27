"""The eval graph, its suites and sites, and the benchmarks. The names in `__all__` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asusual.evals.comparing import compare
    from asusual.evals.judging import judge_runs
    from asusual.evals.running import evaluate, rescore
    from asusual.evals.scoring.summary import Summary

_HOMES = {
    "Summary": ".scoring.summary",
    "judge_runs": ".judging",
    "compare": ".comparing",
    "evaluate": ".running",
    "rescore": ".running",
}
__all__ = ["Summary", "compare", "evaluate", "judge_runs", "rescore"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
