"""Converts between runs and chat messages, and finds the run that a new message follows up on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from asusual.core.constraints import Intent, PreviousRun
from asusual.core.errors import InputError
from asusual.core.results import RunResult
from asusual.core.runs.result_builder import format_result
from asusual.core.runs.state import Run
from asusual.graphs.state import Json
from asusual.memory.runs.run_log import RunLog
from asusual.memory.store_registry import StoreRegistry

# In a message's `response_metadata`. A subgraph starts afresh at each turn, and has only its input to go by.
RUN_ID_METADATA_KEY = "asusual_run_id"

_captured_messages: ContextVar[list[AnyMessage] | None] = ContextVar("asusual_conversation", default=None)


def request_message(state: Json) -> HumanMessage | None:
    """Returns the user's last message if it is the request, which it is unless the `request` field is set."""
    last = next(reversed(state.get("messages") or []), None)
    return last if isinstance(last, HumanMessage) and not state.get("request") else None


def result_message(result: RunResult) -> AIMessage:
    return AIMessage(format_result(result), response_metadata={RUN_ID_METADATA_KEY: result.run_id})


def question_message(run: Run, unclear: str | None) -> AIMessage:
    """Returns the message for a pause. If `unclear` says why the last reply did not fit, that is sent instead."""
    lines = []
    for question in run.questions:
        if question.kind == "review":
            steps = (step.text for step in run.plan.steps if step.enabled)
            lines.append("\n".join(f"{number}. {text}" for number, text in enumerate(steps, 1)))
        offers_choices = question.kind == "clarify" and question.options
        lines.append(f"{question.text} ({', '.join(question.options)})" if offers_choices else question.text)
    return AIMessage(unclear or "\n\n".join(lines), response_metadata={RUN_ID_METADATA_KEY: run.run_id})


def find_previous_run(state: Json, stores: StoreRegistry, user: str) -> PreviousRun | None:
    """Returns the run that the request may follow up on.

    Only run ids are taken from the state. The runs are read from this user's memory, so a forgotten one is never used.
    """

    def results() -> Iterator[RunResult]:
        for run_id in _earlier_run_ids(state):
            try:
                yield RunLog(stores.user(user)).get(run_id).result
            except InputError:  # forgotten, left at a pause, or another user's
                return

    return latest_task_run(results())


def latest_task_run(newest_first: Iterable[RunResult]) -> PreviousRun | None:
    """Returns the latest run that was a task. A "thanks" in between does not change what "the second one" means."""
    for result in newest_first:
        intent = result.intent or Intent()
        if intent.goal != "none":
            return PreviousRun(
                request=result.request,
                intent=intent,
                constraints=result.constraints,
                final_url=result.final_url,
                answer=result.answer,
                report=result.report,
            )
    return None


def _earlier_run_ids(state: Json) -> Iterator[str]:
    """Yields the ids of the conversation's runs, newest first.

    It stops at a turn that the host answered by itself, since a follow-up may refer to that answer instead.
    """
    result = state.get("result") if isinstance(state.get("result"), dict) else None
    messages = state.get("messages") or []
    earlier = messages[:-1] if request_message(state) else messages
    we_answered = has_yielded = False
    for message in reversed(earlier):
        if run_id := message.response_metadata.get(RUN_ID_METADATA_KEY):
            we_answered = has_yielded = True
            yield str(run_id)
        elif isinstance(message, HumanMessage):
            # A host that stores messages as plain text loses their metadata, but may still share `result`.
            if not (we_answered or state.get("request") or (result and result.get("request") == message.text.strip())):
                return
            we_answered = False
    if result and not has_yielded:
        yield str(result.get("run_id"))


@contextmanager
def capture_messages() -> Iterator[list[AnyMessage]]:
    """Yields a list that tracks the graph's messages, even if the graph is interrupted and gives no output."""
    messages: list[AnyMessage] = []
    token = _captured_messages.set(messages)
    try:
        yield messages
    finally:
        _captured_messages.reset(token)


def update_captured_messages(state: Json) -> None:
    if (messages := _captured_messages.get()) is not None:
        messages[:] = state.get("messages") or []
