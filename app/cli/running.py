"""`resolve`, `run` and `resume`."""

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from asusual.cli.common import (
    DEFAULT_USER,
    NOT_DONE,
    WAITING,
    AsJson,
    User,
    err,
    open_agent,
    out,
    plain,
    print_json,
    user_option,
)
from asusual.core.errors import AsusualError, InputError

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.cli.display import LiveView
    from asusual.core.results import RunResult

RequestText = Annotated[str, typer.Argument(metavar="REQUEST", help="What you want, in your own words.")]
StartUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where to begin. By default, the site that your history suggests.")
]
Visible = Annotated[bool, typer.Option("--visible", help="Show the browser's window.")]
Executor = Annotated[
    str | None, typer.Option(metavar="NAME", help="What does the browsing: browser-use, or package.module:Class.")
]


def resolve(
    request: RequestText,
    user: User = DEFAULT_USER,
    start_url: StartUrl = None,
    show_prompts: Annotated[
        bool, typer.Option("--show-prompts", help="Print what would be sent to the model, and send nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a request means for you, with the evidence. No browser is opened."""
    from asusual.cli.display import show_resolution
    from asusual.tools.chat.preview import showing_prompts

    with open_agent() as agent, showing_prompts() if show_prompts else nullcontext() as prompts:
        resolution = agent.resolve(request, user, start_url=start_url)
    if prompts is not None:
        if as_json:
            print_json(prompts)
        else:
            out.print("\n\n".join(map(plain, prompts)) or "Nothing would leave this machine.")
        return
    if as_json:
        print_json(resolution)
    else:
        show_resolution(resolution)
    raise typer.Exit(WAITING if resolution.questions else 0)


def run(
    request: RequestText,
    user: User = DEFAULT_USER,
    start_url: StartUrl = None,
    visible: Visible = False,
    profile: Annotated[bool, typer.Option("--profile", help="Use the logins that the login command has kept.")] = False,
    review: Annotated[bool, typer.Option("--review", help="Tick and edit the plan before it runs.")] = False,
    after: Annotated[str | None, typer.Option(metavar="RUN_ID", help="Follow up on that run.")] = None,
    file: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="A file that the run may upload.")] = None,
    executor: Executor = None,
    as_json: AsJson = False,
) -> None:
    """Do a request in a browser, your usual way."""
    with open_agent(headless=False if visible else None, executor=executor) as agent:
        if after:
            agent.result(after, user)
        _see_through(
            agent,
            user,
            as_json,
            lambda view: agent.run(
                request,
                user,
                on_progress=view,
                start_url=start_url,
                profile=profile,
                review=review,
                thread_id=after,
                files=file or (),
            ),
        )


def resume(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    reply: Annotated[str | None, typer.Argument(help="An answer, yes or no, or a reply as JSON.")] = None,
    user: User = DEFAULT_USER,
    visible: Visible = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="End the run instead.")] = False,
    executor: Executor = None,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that is waiting for you, or that was cut off."""
    with open_agent(headless=False if visible else None, executor=executor) as agent:

        def go_on(view: "LiveView") -> "RunResult":
            if cancel:
                return agent.cancel(run_id, user)
            saved = agent.result(run_id, user)
            if reply is None and saved.status == "needs_input":
                return saved
            return agent.resume(run_id, _parsed(reply), user, on_progress=view)

        _see_through(agent, user, as_json, go_on)


def _parsed(reply: str | None) -> str | dict[str, object] | None:
    if reply is None or not reply.lstrip().startswith("{"):
        return reply
    try:
        return dict(json.loads(reply))
    except ValueError as error:
        raise InputError(f"The reply starts like JSON but is not: {error}.") from None


def _see_through(agent: "Agent", user: str, as_json: bool, start: Callable[["LiveView"], "RunResult"]) -> NoReturn:
    from asusual.cli.asking import ask
    from asusual.cli.display import LiveView, show_next_steps, show_result
    from asusual.cli.next_steps import next_steps

    view = LiveView()
    try:
        result = view.result = start(view)
        while result.status == "needs_input" and not as_json and sys.stdin.isatty():
            result = agent.resume(result.run_id, ask(result), user, on_progress=view)
    except (KeyboardInterrupt, EOFError):
        if view.result is None:
            raise typer.Exit(NOT_DONE) from None
        result = view.result if view.result.questions else agent.result(view.result.run_id, user)
    except AsusualError as error:
        if view.run_id and (stopped := agent.result(view.run_id, user)).resumable:
            steps = next_steps(stopped, user, agent.settings)
            error.add_note("\n".join([stopped.reason or str(error), *(f"  {label}: {how}" for label, how in steps)]))
        raise
    if as_json:
        print_json(result)
    else:
        show_result(result, agent.memory(user).skills())
        show_next_steps(result, user, agent.settings)
    if result.status == "needs_input":
        reply = '"YOUR ANSWER"' if result.questions[0].kind == "clarify" else "yes (or no)"
        err.print(plain(f"To reply: asusual resume{user_option(user)} {result.run_id} {reply}"), style="dim")
    raise typer.Exit({"done": 0, "needs_input": WAITING}.get(result.status, NOT_DONE))
