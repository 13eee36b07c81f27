"""`runs` and `feedback`: list past runs, and rate them."""

from typing import Annotated

import typer

from asusual.cli.common import JsonOption, UserOption, err, open_agent, out, print_json, print_line
from asusual.cli.editing import suggest_command
from asusual.core.text.strings import collapse_whitespace
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise


def runs(
    run_id: Annotated[str | None, typer.Argument(metavar="[RUN_ID]", help="Show this run in full.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many to list.")] = 20,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """List your past runs, or show one."""
    from asusual.cli.display.run import (
        STATUS_LABELS,
        show_constraints,
        show_next_steps,
        show_result,
        show_step,
    )
    from asusual.core.feedback import FEEDBACK_LABELS

    with open_agent() as agent:
        results = [agent.result(run_id, user)] if run_id else agent.runs(user, limit)
        ratings = [rating for rating in agent.memory(user).feedback() if rating.run_id == run_id]
        skills = agent.memory(user).skills() if run_id else []
        settings = agent.settings
    if as_json:
        print_json(results[0] if run_id else results)
        return
    if not results:
        err.print('No runs yet. To start one: asusual run "what you want done"')
    for result in results:
        word, style = ("Unfinished", "yellow") if result.resumable else STATUS_LABELS[result.status]
        started = f"{result.started.astimezone(settings.zone):%Y-%m-%d %H:%M}" if result.started else ""
        request = collapse_whitespace(result.request)
        print_line(out, (result.run_id, "cyan"), (f"  {started}  ", "dim"), (word.ljust(17), style), request)
    if run_id:
        show_constraints(out, results[0].constraints, with_ids=True)
        for step in results[0].steps:
            show_step(out, step)
        show_result(results[0], skills)
        show_next_steps(results[0], user, settings)
        for rating in ratings:
            about, verdict = rating.constraint_id or "the run", FEEDBACK_LABELS[rating.verdict]
            print_line(out, (f"You said of {about}: {verdict}. {rating.note}", "dim"))


def feedback(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    verdict: Annotated[
        str,
        typer.Argument(
            help="right, unwanted (I don't want this), wrong (the term or value), narrow, vague or missed (left out)."
        ),
    ],
    constraint: Annotated[str | None, typer.Option(help="Its id, as the runs command shows it for that run.")] = None,
    value: Annotated[str | None, typer.Option(help="What that constraint should have been.")] = None,
    note: Annotated[str, typer.Option(help="Anything else, in your own words.")] = "",
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Say whether a run, or one of its constraints, was right. It corrects your profile."""
    with open_agent() as agent:
        saved = agent.feedback(run_id, verdict, user, constraint_id=constraint, value=value, note=note)
    if as_json:
        print_json(saved)
        return
    out.print(sanitise(saved.effect))
    if saved.change_id:
        suggest_command(user, "To take it back", f"profile undo {saved.change_id}")
