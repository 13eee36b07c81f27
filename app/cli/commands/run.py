"""`resolve`, `run` and `resume`: the commands that act on a request."""

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from asusual.cli.common import EXIT_NOT_DONE, EXIT_WAITING, JsonOption, UserOption, err, open_agent, out, print_json
from asusual.core.errors import AsusualError, InputError
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import format_user_flag, sanitise

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.cli.display.run import ProgressPrinter
    from asusual.core.results import RunResult

RequestArgument = Annotated[str, typer.Argument(metavar="REQUEST", help="What you want, in your own words.")]
StartUrlOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Where to begin. By default, the site that your history suggests.")
]
VisibleOption = Annotated[bool, typer.Option("--visible", help="Show the browser's window.")]
ExecutorOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="What does the browsing: browser-use, or package.module:Class.")
]


def resolve(
    request: RequestArgument,
    user: UserOption = DEFAULT_USER,
    start_url: StartUrlOption = None,
    show_prompts: Annotated[
        bool, typer.Option("--show-prompts", help="Print what would be sent to the model, and send nothing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what a request means for you, with the evidence. No browser is opened."""
    from asusual.cli.display.run import show_resolution
    from asusual.tools.chat.dry_run import dry_run_prompts

    with open_agent() as agent, dry_run_prompts() if show_prompts else nullcontext() as prompts:
        resolution = agent.resolve(request, user, start_url=start_url)
    if prompts is not None:
        if as_json:
            print_json(prompts)
        else:
            out.print("\n\n".join(map(sanitise, prompts)) or "Nothing would leave this machine.")
        return
    if as_json:
        print_json(resolution)
    else:
        show_resolution(resolution)
    raise typer.Exit(EXIT_WAITING if resolution.questions else 0)


def run(
    request: RequestArgument,
    user: UserOption = DEFAULT_USER,
    start_url: StartUrlOption = None,
    visible: VisibleOption = False,
    profile: Annotated[bool, typer.Option("--profile", help="Use the logins that the login command has kept.")] = False,
    review: Annotated[bool, typer.Option("--review", help="Tick and edit the plan before it runs.")] = False,
    after: Annotated[str | None, typer.Option(metavar="RUN_ID", help="Follow up on that run.")] = None,
    file: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="A file that the run may upload.")] = None,
    executor: ExecutorOption = None,
    as_json: JsonOption = False,
) -> None:
    """Do a request in a browser, your usual way."""
    with open_agent(headless=False if visible else None, executor=executor) as agent:
        if after:
            agent.result(after, user)  # raises if there is no such run
        _run_interactively(
            agent,
            user,
            as_json,
            lambda printer: agent.run(
                request,
                user,
                on_progress=printer,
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
    user: UserOption = DEFAULT_USER,
    visible: VisibleOption = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="End the run instead.")] = False,
    executor: ExecutorOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go on with a run that is waiting for you, or that was cut off."""
    with open_agent(headless=False if visible else None, executor=executor) as agent:

        def resume_or_cancel(printer: "ProgressPrinter") -> "RunResult":
            if cancel:
                return agent.cancel(run_id, user)
            saved = agent.result(run_id, user)
            if reply is None and saved.status == "needs_input":
                return saved
            return agent.resume(run_id, _parse_reply(reply), user, on_progress=printer)

        _run_interactively(agent, user, as_json, resume_or_cancel)


def _parse_reply(reply: str | None) -> str | dict[str, object] | None:
    if reply is None or not reply.lstrip().startswith("{"):
        return reply
    try:
        return dict(json.loads(reply))
    except ValueError as error:
        raise InputError(f"The reply starts like JSON but is not: {error}.") from None


def _run_interactively(
    agent: "Agent", user: str, as_json: bool, start: Callable[["ProgressPrinter"], "RunResult"]
) -> NoReturn:
    """Calls `start`, prompts for replies while the run needs them, prints the result and exits with its code.

    It prompts only at a terminal and without --json. Otherwise it prints the command with which to reply.
    """
    from asusual.cli.display.next_steps import next_step_commands
    from asusual.cli.display.run import ProgressPrinter, show_next_steps, show_result
    from asusual.cli.questions import ask_for_reply

    printer = ProgressPrinter()
    try:
        result = printer.result = start(printer)
        while result.status == "needs_input" and not as_json and sys.stdin.isatty():
            result = agent.resume(result.run_id, ask_for_reply(result), user, on_progress=printer)
    except (KeyboardInterrupt, EOFError):
        if printer.result is None:
            raise typer.Exit(EXIT_NOT_DONE) from None
        result = printer.result if printer.result.questions else agent.result(printer.result.run_id, user)
    except AsusualError as error:
        if printer.run_id and (stopped := agent.result(printer.run_id, user)).resumable:
            steps = next_step_commands(stopped, user, agent.settings)
            error.add_note(
                "\n".join([stopped.reason or str(error), *(f"  {label}: {command}" for label, command in steps)])
            )
        raise
    if as_json:
        print_json(result)
    else:
        show_result(result, agent.memory(user).skills())
        show_next_steps(result, user, agent.settings)
    if result.status == "needs_input":
        reply = '"YOUR ANSWER"' if result.questions[0].kind == "clarify" else "yes (or no)"
        err.print(sanitise(f"To reply: asusual resume{format_user_flag(user)} {result.run_id} {reply}"), style="dim")
    raise typer.Exit({"done": 0, "needs_input": EXIT_WAITING}.get(result.status, EXIT_NOT_DONE))
