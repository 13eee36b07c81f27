"""`record`: learns from what the person does in a browser."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.commands.skills import show_taught_skill
from asusual.cli.common import JsonOption, UserOption, err, open_agent, print_json
from asusual.cli.display.imports import merge_import_reports, show_import_report
from asusual.core.users import DEFAULT_USER

if TYPE_CHECKING:
    from asusual.core.events import Event
    from asusual.tools.recorder.session import Recorder

# Often enough that a crash loses little, but not so often that habits are relearned after every click.
_SAVE_EVERY_SECONDS = 3


def record(
    url: Annotated[str | None, typer.Argument(help="The page to start on.", show_default=False)] = None,
    skill: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help='Also keep what you do as a skill. Name it as you will ask for it, such as "log 2 kg of plums": '
            "a value that you type or choose can later be changed if it stands in the name.",
        ),
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Use the logins kept by the login command.")] = False,
    screenshots: Annotated[
        bool,
        typer.Option("--screenshots", help="Also keep a picture of each page, unless it has a password or card field."),
    ] = False,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Open a browser and learn from your own clicks, typing and choices, until you close it."""
    import asyncio

    from asusual.memory.skills.from_demonstration import validate_skill_name
    from asusual.tools.recorder.session import Recorder, parse_start_url

    name = None if skill is None else validate_skill_name(skill)
    url = parse_start_url(url) if url else None
    demonstration: list[Event] = []
    with open_agent(keep_screenshots=screenshots or None) as agent:
        memory = agent.memory(user)
        recorder = Recorder(agent.settings, profile=memory.browser_profile() if profile else None)
        reports = [memory.add([])]  # fails before the recording starts if the memory cannot be written

        def save() -> None:
            if events := recorder.take_events():
                if name:
                    demonstration.extend(events)
                reports.append(memory.add(events))
                err.print(f"  {sum(report.added for report in reports):,} steps kept", style="dim")

        with suppress(KeyboardInterrupt):
            asyncio.run(
                _record_until_closed(recorder, url, "Do the job once" if name else "Do things your usual way", save)
            )
        save()
        total = merge_import_reports(reports).model_copy(update={"format": "recording"})
        if not as_json:
            show_import_report("This session", total)
        if name:
            show_taught_skill(agent, memory, memory.teach(name, demonstration), as_json)
        elif as_json:
            print_json(total)


async def _record_until_closed(
    recorder: "Recorder", url: str | None, instruction: str, save: Callable[[], None]
) -> None:
    import asyncio

    async with recorder:
        err.print(f"Recording. {instruction}, then close the browser or press Ctrl-C.")
        if url:
            await recorder.open(url)
        while not await recorder.wait_closed(_SAVE_EVERY_SECONDS):
            await asyncio.to_thread(save)
