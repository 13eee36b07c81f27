"""The eval graph, its suites and sites, and the benchmarks. The names in `__all__` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asusual.evals.api import evaluate, rescore
    from asusual.evals.comparison import compare
    from asusual.evals.grading.agreement import judge_runs
    from asusual.evals.scoring.summary import Summary

_LAZY_EXPORTS = {
    "Summary": ".scoring.summary",
    "judge_runs": ".grading.agreement",
    "compare": ".comparison",
    "evaluate": ".api",
    "rescore": ".api",
}
__all__ = ["Summary", "compare", "evaluate", "judge_runs", "rescore"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name], __name__), name)
