"""`Agent` and `build_graph`: the two ways in.

LangGraph and LangChain take about a second to import, and reading a memory needs neither. So the graphs are imported
by the first call that needs one.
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
    """The compiled agent graph. It takes the same keywords as `Agent`."""
    from asusual.graphs.agent.graph import build_hosted_graph

    return build_hosted_graph(AgentRuntime(**settings), checkpointer)


def _ignore_progress(_: Progress) -> None:
    pass


class Agent:
    """A web agent for any number of users. Any setting, role, chat model or embedder may be given by keyword.

    Its methods can be called from any thread or event loop. Close it, or use it in `with`, to close its browsers.
    """

    def __init__(self, **settings: Any) -> None:
        self._runtime = AgentRuntime(**settings)
        self._runner: Runner | None = None
        self._loop = self._runtime.loop

    @property
    def settings(self) -> Settings:
        return self._runtime.settings

    def memory(self, user: str = DEFAULT_USER) -> Memory:
        return Memory(self._runtime, user)

    def resolve(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> Resolution:
        """What the request means for this user, with no browser."""
        return self._loop.call(self.aresolve(request, user, **arguments))

    async def aresolve(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> Resolution:
        return await self._loop.acall(self._with_runner(lambda runner: runner.resolve(request, user, **arguments)))

    def run(
        self,
        request: str,
        user: str = DEFAULT_USER,
        *,
        on_progress: ProgressListener = _ignore_progress,
        **arguments: Unpack[RunArguments],
    ) -> RunResult:
        """Does the request in a browser, until it ends or needs the user."""
        return self._loop.call(self._with_runner(lambda runner: runner.run(request, user, on_progress, **arguments)))

    async def arun(self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]) -> RunResult:
        return await self._loop.acall(
            self._with_runner(lambda runner: runner.run(request, user, _ignore_progress, **arguments))
        )

    def astream(
        self, request: str, user: str = DEFAULT_USER, **arguments: Unpack[RunArguments]
    ) -> AsyncIterator[Progress]:
        """A run as typed events, from `Started` to `Finished`. Leaving the loop early stops the run."""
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
        """Goes on with an answer, an approval or an edited plan; a run that was cut off needs no reply."""
        return self._loop.call(
            self._with_runner(lambda runner: runner.resume(run_id, reply, user, on_progress, **arguments))
        )

    async def aresume(
        self, run_id: str, reply: AnyReply = None, user: str = DEFAULT_USER, **arguments: Unpack[ResumeArguments]
    ) -> RunResult:
        return await self._loop.acall(
            self._with_runner(lambda runner: runner.resume(run_id, reply, user, _ignore_progress, **arguments))
        )

    def astream_resume(
        self, run_id: str, reply: AnyReply = None, user: str = DEFAULT_USER, **arguments: Unpack[ResumeArguments]
    ) -> AsyncIterator[Progress]:
        return self._stream(lambda runner, listen: runner.resume(run_id, reply, user, listen, **arguments))

    def cancel(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
        """Ends a run for good, whether it is waiting or under way, in this process or another."""
        return self._loop.call(self.acancel(run_id, user))

    async def acancel(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
        return await self._loop.acall(self._with_runner(lambda runner: runner.cancel(run_id, user)))

    def runs(self, user: str = DEFAULT_USER, limit: int | None = None) -> list[RunResult]:
        """Saved runs, newest first."""
        runs = RunLog(self._runtime.stores.user(user))
        return [result_of_saved_run(runs, saved) for saved in runs.latest(limit)]

    def result(self, run_id: str, user: str = DEFAULT_USER) -> RunResult:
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
        """Rates a run or one of its constraints, and corrects the profile. `value` is what it should have been.

        The verdict is "right", or what was wrong: "DOMAIN", "OVERCLAIM", "NARROW", "UNINFORM" or "IGNORE".
        """
        store = self._runtime.stores.user(user)
        return apply_feedback(store, self.result(run_id, user), verdict, constraint_id, value, note)

    def tools(self, user: str = DEFAULT_USER, *, model_may_approve: bool = True) -> "list[BaseTool]":
        """`recall`, `resolve`, `run`, `resume` and `profile` as LangChain tools, bound to this one user.

        With `model_may_approve=False`, an approval comes only from the person, through a LangGraph interrupt.
        """
        from asusual.integrations.approvals import ask_by_interrupt
        from asusual.integrations.toolkit import Toolkit, to_langchain_tools

        async def ask_person(waiting: RunResult) -> Reply:
            return await ask_by_interrupt(waiting, RunLog(await self._runtime.store(user)), self._runtime.models)

        return to_langchain_tools(Toolkit(self, user, ask_person, model_may_approve=model_may_approve), self._loop)

    def close(self) -> None:
        self._runtime.close()

    async def aclose(self) -> None:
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
        """Belongs on the agent's loop, which ensures that only one runner is ever made."""
        if self._runner is None:
            await preload("asusual.running.runner")
        from asusual.running.runner import Runner

        self._runner = self._runner or Runner(self._runtime)
        return await work(self._runner)

    async def _stream(
        self, work: "Callable[[Runner, ProgressListener], Coroutine[Any, Any, RunResult]]"
    ) -> AsyncIterator[Progress]:
        here = asyncio.get_running_loop()
        told: asyncio.Queue[Progress | None] = asyncio.Queue()

        def listen(progress: Progress) -> None:
            here.call_soon_threadsafe(told.put_nowait, progress)

        running = asyncio.create_task(self._loop.acall(self._with_runner(lambda runner: work(runner, listen))))
        running.add_done_callback(lambda _: told.put_nowait(None))
        try:
            while progress := await told.get():
                yield progress
            running.result()
        finally:
            running.cancel()
            await asyncio.wait([running])
