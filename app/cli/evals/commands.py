"""`asusual eval`: run a suite, score it again, compare two, add a task, or measure the confidence."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from asusual.cli.common import JsonOption, UserOption, err, load_settings_and_logging, open_agent, out, print_json
from asusual.cli.evals.research import research
from asusual.core.errors import InputError
from asusual.core.users import DEFAULT_USER
from asusual.evals.conditions import CONDITIONS
from asusual.presentation.terminal import sanitise


class _DefaultCommandGroup(TyperGroup):
    """Runs the `run` command when the first argument is not the name of a command."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names_command = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if names_command else ["run", *args])


eval_app = typer.Typer(
    cls=_DefaultCommandGroup,
    no_args_is_help=True,
    help="Score the agent and each of its roles. “asusual eval arena” is short for “asusual eval run arena”.",
)
_SUITES_HELP = (
    "arena, sites, more-sites, everyday, two-sites, history-size, persona2web, webarena-infinity, "
    "or a JSON Lines file of tasks."
)
_CONDITIONS_HELP = f"Repeat it to run several side by side; join with + to combine. Any of: {', '.join(CONDITIONS)}."


@eval_app.command()
def run(
    suite: Annotated[str, typer.Argument(help=_SUITES_HELP)] = "arena",
    use: Annotated[list[str] | None, typer.Option(metavar="ROLE=MODULE:CLASS", help="Swap a role.")] = None,
    node: Annotated[str | None, typer.Option(metavar="ROLE", help="Score one role alone, on gold inputs.")] = None,
    condition: Annotated[list[str] | None, typer.Option("--condition", "-c", help=_CONDITIONS_HELP)] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Tasks with this in their id, or of this kind or site.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many tasks.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of a suite that runs a sample by default.")] = False,
    resolve_only: Annotated[bool, typer.Option("--resolve-only", help="Stop at the constraints: no browser.")] = False,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="Run each task again in the same memory, to measure learning.")
    ] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Trials at once: 2, or a Ray cluster's CPUs.")] = None,
    folder: Annotated[Path | None, typer.Option("--out", help="The folder for the results, or to resume.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The benchmark's folder, for persona2web and webarena-infinity.")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Ray cluster.")] = None,
    user: Annotated[str, typer.Option("--user", "-u", help="Whose ratings to check a judge by.")] = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Run a suite, and write its results and report.html."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from asusual.cli.evals.display import show_summary

    load_settings_and_logging()
    roles = _parse_role_overrides(use or [])

    from asusual.evals import evaluate

    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # What Ray or a role prints must not get into the JSON.
    with (
        redirect_stdout(sys.stderr),
        Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar,
    ):
        task = bar.add_task("", total=None)

        def report_progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            # Without a terminal, print a line after each tenth of the trials.
            if bar.disable and done * 10 // total > (done - 1) * 10 // total:
                err.print(f"{done} of {total} trials")

        summary = evaluate(
            suite,
            node=node,
            conditions=condition or (),
            only=only or (),
            limit=limit,
            all=everything,
            resolve_only=resolve_only,
            repeat=repeat,
            workers=workers,
            out=folder,
            data=data,
            ray=ray,
            user=user,
            progress=report_progress,
            **roles,
        )
    if as_json:
        print_json(summary)
    else:
        show_summary(summary)


def _parse_role_overrides(uses: list[str]) -> dict[str, Any]:
    from asusual.core.roles import ROLE_METHODS

    roles = {}
    for use in uses:
        role, _, name = (part.strip() for part in use.partition("="))
        if role.replace("-", "_") not in ROLE_METHODS or not name:
            raise InputError(f"--use {use}: write ROLE=package.module:Class, with one of: {', '.join(ROLE_METHODS)}.")
        roles[role.replace("-", "_")] = name
    if roles:  # a role in the current folder can then be imported without being installed
        sys.path.append(str(Path.cwd()))
    return roles


eval_app.command()(research)


@eval_app.command()
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="An eval's folder, or FOLDER:CONDITION.")],
    b: Annotated[str, typer.Argument(metavar="B")],
    as_json: JsonOption = False,
) -> None:
    """Show how B differs from A on the tasks that they share."""
    from asusual.cli.evals.display import show_comparison
    from asusual.evals import compare

    comparison = compare(a, b)
    if as_json:
        print_json(comparison)
    else:
        show_comparison(comparison)


@eval_app.command()
def score(folder: Annotated[Path, typer.Argument(help="An eval's folder.")], as_json: JsonOption = False) -> None:
    """Score saved results again, and write the report anew."""
    from asusual.cli.evals.display import show_summary
    from asusual.evals import rescore

    summary = rescore(folder)
    if as_json:
        print_json(summary)
    else:
        show_summary(summary)


@eval_app.command()
def judge(
    folder: Annotated[Path, typer.Argument(help="An eval's folder.")],
    limit: Annotated[int | None, typer.Option(min=1, help="Only so many runs, half of them failures.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Have a model judge saved runs, and show how often it agrees with the apps' own state."""
    from asusual.cli.evals.display import show_summary
    from asusual.evals import judge_runs

    summary = judge_runs(folder, limit=limit)
    if as_json:
        print_json(summary)
    else:
        show_summary(summary)


@eval_app.command()
def calibration(as_json: JsonOption = False) -> None:
    """Show how often a value found in the history is right, at each level of confidence. It uses no chat model."""
    from asusual.cli.evals.display import show_calibration
    from asusual.evals.calibration.measure import calibrate

    measured = calibrate()
    if as_json:
        print_json(measured)
    else:
        show_calibration(measured)


@eval_app.command()
def add(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    file: Annotated[Path, typer.Argument(help="Your file of tasks. It is made if need be.")],
    user: UserOption = DEFAULT_USER,
) -> None:
    """Turn a saved run into a task that expects the same again."""
    from asusual.evals.tasks import append_task, task_from_run

    with open_agent() as agent:
        task = task_from_run(agent.result(run_id, user), user, agent.memory(user).evidence)
    append_task(file, task)
    out.print(sanitise(f"Added {task.id}. To run it: asusual eval {file}"))
