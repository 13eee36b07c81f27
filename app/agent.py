"""The two entry points of the library: `Agent`, and `build_graph` for use inside a LangGraph application.

LangGraph and LangChain take about a second to import, and reading a memory needs neither. So the graphs are imported by
the first call that needs one.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from asusual.core.constraints import Resolution
from asusual.core.feedback import Feedback
from asusual.core.results import Progress, Reply, RunResult
from asusual.core.runs.replies import AnyReply
from asusual.core.settings import Settings
from asusual.core.users import DEFAULT_USER
from asusual.core.utils.imports import preload
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.runs.run_log import RunLog
from asusual.profile.feedback import apply_feedback
from asusual.running.arguments import ProgressListener, ResumeArguments, RunArguments
from asusual.running.saved_results import result_of_saved_run
from asusual.user_memory import Memory

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool
    from langgraph.types import Checkpointer

    from asusual.graphs.common.node import CompiledGraph
    from asusual.running.runner import Runner

T = TypeVar("T")


def build_graph(*, checkpointer: "Checkpointer" = None, **settings: Any) -> "CompiledGraph":
    """Returns the compiled agent graph, to run directly or as a subgraph. It takes the same keywords as `Agent`."""
    from asusual.graphs.agent.graph import build_hosted_graph

    return build_hosted_graph(AgentRuntime(**settings), checkpointer)


def _ignore_progress(_: Progress) -> None:
    pass


class Agent:
    """A web agent that resolves requests from each user's history and carries them out in a browser.

    Any setting, role, chat model or embedder may be passed by keyword. One agent serves any number of users, and its
    methods can be called from any thread or event loop. Call `close`, or use it as a context manager, to close its
    browsers.
    """

    def __init__(self, **settings: Any) -> None:
        self._runtime = AgentRuntime(**settings)
        self._runner: Runner | None = None
        self._loop = self._runtime.loop

    @property
    def settings(self) -> Settings:
        """The settings in effect, after keywords, the environment and the saved settings have been combined."""
        return self._runtime.settings

    def memory(self, user: str = DEFAULT_USER) -> Memory:
        """Returns a user's memory, through which their history, habits and skills are imported, read and edited."""
        return Memory(self._runtime, user)

    def resolve(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> Resolution:
        """Turns a request into constraints from the user's history, each with its evidence. It opens no browser.

        Whatever the history cannot settle is returned in `questions`.
        """
        return self._loop.call(self.aresolve(request, user, **arguments))

    async def aresolve(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> Resolution:
        """Async version of `resolve`."""
        return await self._loop.acall(self._with_runner(lambda runner: runner.resolve(request, user, **arguments)))

    def run(
        self,
        request: str,
        user: str = DEFAULT_USER,
        *,
        on_progress: ProgressListener = _ignore_progress,
        **arguments: Unpack[RunArguments],
    ) -> RunResult:
        """Carries out a request in a browser, and returns when the run ends or needs the user.

        If the result's status is "needs_input", pass the user's reply to its `questions` to `resume`. `on_progress` is
        called with each event that `astream` would yield. `RunArguments` describes the other keywords.
        """
        return self._loop.call(self._with_runner(lambda runner: runner.run(request, user, on_progress, **arguments)))

    async def arun(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> RunResult:
        """Async version of `run`. Use `astream` to follow its progress."""
        return await self._loop.acall(
            self._with_runner(lambda runner: runner.run(request, user, _ignore_progress, **arguments))
        )

    def astream(
        self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]
    ) -> AsyncIterator[Progress]:
        """Starts a run and yields its events, from `Started` to `Finished`. Leaving the loop early stops the run."""
        return self._stream(lambda runner, listen: runner.run(request, user, listen, **arguments))

    def resume(
        self,
        run_id: str,
        reply: AnyReply = None,
        user: str = DEFAULT_USER,
        *,
        on_progress: ProgressListener = _ignore_progress,
        **arguments: Unpack[ResumeArguments],
    ) -> RunResult:
        """Continues a paused or interrupted run, and returns when it ends or needs the user again.

        `reply` is an answer, an approval or an edited plan. An interrupted run needs none. Raises `InputError` if the
        run has ended or is in progress elsewhere.
        """
        return self._loop.call(
            self._with_runner(lambda runner: runner.resume(run_id, reply, user, on_progress, **arguments))
        )

    async def aresume(
        self, run_id: str, reply: AnyReply = None, user: str = DEFAULT_USER, **arguments: Unpack[ResumeArguments]
    ) -> RunResult:
        """Async version of `resume`. Use `astream_resume` to follow its progress."""
        return await self._loop.acall(
            self._with_runner(lambda runner: runner.resume(run_id, reply, user, _ignore_progress, **arguments))
        )

    def astream_resume(
        self, run_id: str, reply: AnyReply = None, user: str = DEFAULT_USER, **arguments: Unpack[ResumeArguments]
    ) -> AsyncIterator[Progress]:
        """Continues a run as `resume` does, and yields its events as `astream` does."""
        return self._stream(lambda runner, listen: runner.resume(run_id, reply, user, listen, **arguments))

    def cancel(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
        """Ends a run permanently and returns its result. It may be paused or in progress, in any process."""
        return self._loop.call(self.acancel(run_id, user))

    async def acancel(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
        """Async version of `cancel`."""
        return await self._loop.acall(self._with_runner(lambda runner: runner.cancel(run_id, user)))

    def runs(self, user: str = DEFAULT_USER, limit: int | None = None) -> list[RunResult]:
        """Returns the results of the user's saved runs, newest first."""
        runs = RunLog(self._runtime.stores.user(user))
        return [result_of_saved_run(runs, saved) for saved in runs.latest(limit)]

    def result(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
        """Returns the latest saved result of a run. Raises `InputError` if the user has no such run."""
        runs = RunLog(self._runtime.stores.user(user))
        return result_of_saved_run(runs, runs.get(run_id))

    def feedback(
        self,
        run_id: str,
        verdict: str,
        user: str = DEFAULT_USER,
        *,
        constraint_id: str | None = None,
        value: str | None = None,
        note: str = "",
    ) -> Feedback:
        """Records the user's rating of a run or of one of its constraints, and corrects their profile to match.

        `verdict` is "right", or says what was wrong: "wrong" (stored as "DOMAIN"), "unwanted" ("OVERCLAIM"), "narrow"
        ("NARROW"), "vague" ("UNINFORM") or "missed" ("IGNORE"). Either form is accepted. `value` is what the constraint
        should have been.
        """
        store = self._runtime.stores.user(user)
        return apply_feedback(store, self.result(run_id, user), verdict, constraint_id, value, note)

    def tools(self, user: str = DEFAULT_USER, *, model_may_approve: bool = True) -> "list[BaseTool]":
        """Returns `recall`, `resolve`, `run`, `resume`, `profile` and `remember` as LangChain tools for one user.

        With `model_may_approve=False`, only the person can give an approval, through a LangGraph interrupt.
        """
        from asusual.integrations.approvals import ask_by_interrupt
        from asusual.integrations.toolkit import Toolkit, to_langchain_tools

        async def ask_person(waiting: RunResult) -> Reply:
            return await ask_by_interrupt(waiting, RunLog(await self._runtime.store(user)), self._runtime.models)

        return to_langchain_tools(Toolkit(self, user, ask_person, model_may_approve=model_may_approve), self._loop)

    def close(self) -> None:
        """Closes the agent's browsers and its connections to stores and models."""
        self._runtime.close()

    async def aclose(self) -> None:
        """Async version of `close`."""
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _with_runner(self, work: "Callable[[Runner], Coroutine[Any, Any, T]]") -> T:
        """Calls `work` with the runner, creating it on first use. Call it on the agent's loop, so only one is made."""
        if self._runner is None:
            await preload("asusual.running.runner")
        from asusual.running.runner import Runner

        self._runner = self._runner or Runner(self._runtime)
        return await work(self._runner)

    async def _stream(
        self, work: "Callable[[Runner, ProgressListener], Coroutine[Any, Any, RunResult]]"
    ) -> AsyncIterator[Progress]:
        """Runs `work` on the agent's loop, and yields its progress events on the caller's loop."""
        caller_loop = asyncio.get_running_loop()
        events: asyncio.Queue[Progress | None] = asyncio.Queue()

        def listen(progress: Progress) -> None:
            caller_loop.call_soon_threadsafe(events.put_nowait, progress)

        task = asyncio.create_task(self._loop.acall(self._with_runner(lambda runner: work(runner, listen))))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while progress := await events.get():
                yield progress
            task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])
