"""`evaluate()`, the Python entry point that runs an eval."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from asusual.core.users import DEFAULT_USER
from asusual.core.utils.event_loop import BackgroundLoop
from asusual.evals.config import EvalConfig
from asusual.evals.graph import SESSION_KEY, graph
from asusual.evals.scoring.summary import Summary
from asusual.evals.session import EvalSession


def evaluate(
    suite: str | Path = "arena",
    *,
    node: str | None = None,
    conditions: Sequence[str] | str = (),
    only: Sequence[str] | str = (),
    limit: int | None = None,
    all: bool = False,
    resolve_only: bool = False,
    repeat: bool = False,
    workers: int | None = None,
    out: str | Path | None = None,
    data: str | Path | None = None,
    ray: str | None = None,
    user: str = DEFAULT_USER,
    progress: Callable[[int, int], None] | None = None,
    **settings_or_roles: Any,
) -> Summary:
    """Runs a suite, or a file of tasks, and writes its results and report into `out`.

    It takes any setting or role that `Agent` does. `progress` is called with the number of finished trials and the
    total. `EvalConfig` describes the other options.
    """
    config = EvalConfig(
        suite=str(suite),
        node=node and node.replace("-", "_"),
        conditions=[conditions] if isinstance(conditions, str) else conditions,
        only=[only] if isinstance(only, str) else only,
        limit=limit,
        all=all,
        resolve_only=resolve_only,
        repeat=repeat,
        workers=workers,
        out=None if out is None else Path(out),
        data=None if data is None else Path(data).expanduser(),
        ray=ray,
        user=user,
        overrides=settings_or_roles,
        progress=progress,
    )
    with closing(EvalSession(config)) as session, closing(BackgroundLoop()) as loop:
        final_state = loop.call(graph.ainvoke({}, {"configurable": {SESSION_KEY: session}}))
    return Summary.model_validate(final_state["summary"])
