"""`import` and `imports`: import history from files or from a browser, once or continuously, and list past imports."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.commands.documents import import_documents, pop_document_paths
from asusual.cli.common import EXIT_NOT_DONE, JsonOption, UserOption, err, open_agent, out, print_json
from asusual.cli.display.imports import import_progress_bar, merge_import_reports, show_import_report, show_model_cost
from asusual.cli.editing import suggest_command
from asusual.core.errors import InputError
from asusual.core.users import DEFAULT_USER
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.events import ImportReport, ModelCost
    from asusual.memory.importers.source import DateOrder
    from asusual.user_memory import Memory

_LOG_EVERY_ROWS = 100_000


class DateOrderChoice(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


def import_history(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Histories or documents: files, folders or zips.",
            show_default=False,
            readable=False,
        ),
    ] = None,
    browser: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Read a browser on this computer, even while it runs: chrome, edge, brave, chromium, vivaldi, "
            "opera, arc, firefox, librewolf, zen or safari.",
        ),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this profile of the browser, or of a Netflix account.")
    ] = None,
    date_order: Annotated[
        DateOrderChoice | None,
        typer.Option(case_sensitive=False, help="Whether 03/04/2025 has the day or the month first."),
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Import, and say what the model would cost without calling it.")
    ] = False,
    screenshots: Annotated[
        bool, typer.Option("--screenshots", help="Also keep the screenshots that the history carries.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and import whatever is new.")] = False,
    every: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="How often --watch looks.")] = 60,
    user: UserOption = DEFAULT_USER,
    as_json: JsonOption = False,
) -> None:
    """Learn from a browsing history, or from your own documents. Importing the same again adds nothing.

    The format is told from the content:

    \b
    - the history database of Chrome and its kin, Firefox or Safari
    - Google Takeout's Chrome history, My Activity and YouTube history
    - Amazon's orders, returns and refunds
    - the exports of Goodreads, Letterboxd, Netflix and Spotify
    - any CSV, TSV or JSON list with a time and a URL
    - DevTools Recorder recordings, browser-use's saved runs, and BrowserGym's and AgentLab's traces
    - Persona2Web's memory bank and asusual's own JSON Lines
    - documents: PDF, Markdown, text and HTML
    """  # fmt: skip
    histories = _collect_histories(paths or [], browser, profile)
    if watch and (missing := [path for path in paths or [] if not os.path.lexists(path)]):
        raise InputError(f"{missing[0]}: there is no such file or folder to watch. Check the path.")
    order: DateOrder | None = date_order.value if date_order else None
    # With --browser, --profile names a browser profile. Otherwise it names one person in a household's file.
    person = None if browser else profile
    on_cost = partial(show_model_cost, spend=not estimate)
    reports = []
    with open_agent(keep_screenshots=screenshots or None) as agent:
        if watch:
            watching = agent.memory(user).watch(
                *histories, every=every, date_order=order, profile=person, estimate=on_cost
            )
            with suppress(KeyboardInterrupt), _report_partial_import(agent.memory(user), None):
                _show_watch_reports(watching, {str(path): name for path, name in histories.items()}, as_json)
            return
        documents = pop_document_paths(histories)
        for path, name in histories.items():
            reports.append(_import_with_progress(agent.memory(user), path, name, order, person, on_cost))
            if not as_json:
                show_import_report(name, reports[-1])
        if documents:
            reports.append(import_documents(agent.memory(user), documents, on_cost, alone=not reports, quiet=as_json))
    total = merge_import_reports(reports)
    if as_json:
        print_json(total)
    if total.examples and not total.added + total.duplicates:
        raise typer.Exit(EXIT_NOT_DONE)


def _collect_histories(paths: list[Path], browser: str | None, profile: str | None) -> dict[Path, str]:
    """Returns each path to import, including the browser's history files, with the name to show for it."""
    histories = {path: str(path) for path in paths}
    if profile and not (browser or paths):
        raise InputError("--profile names a profile of a browser or of a file. Add --browser NAME, or the path.")
    if browser:
        from asusual.memory.importers.browser_profiles import find_browser_profiles

        for browser_profile in find_browser_profiles(browser, profile):
            histories[browser_profile.history] = f"{browser}, profile {browser_profile.name}"
    if not histories:
        raise InputError(
            "There is nothing to import. Give a history's path, or --browser chrome (or firefox, safari...)."
        )
    return histories


def _show_watch_reports(watching: Iterator[tuple[str, "ImportReport"]], names: dict[str, str], as_json: bool) -> None:
    """Prints each path's first report, and later ones only if they have something new. JSON is one line per report."""
    err.print("Watching for new history. Press Ctrl-C to stop.")
    last_notices: dict[str, list[str]] = {}
    for path, report in watching:
        if not (report.added or report.examples) and last_notices.get(path) == report.notices:
            continue
        last_notices[path] = report.notices
        if as_json:
            print(json.dumps({"path": path, **report.model_dump()}), flush=True)
        elif report.format:
            show_import_report(names[path], report)
        else:
            err.print(sanitise(report.notices[0]), style="yellow")


def _import_with_progress(
    memory: "Memory",
    path: Path,
    name: str,
    order: "DateOrder | None",
    profile: str | None,
    estimate: Callable[["ModelCost"], bool],
) -> "ImportReport":
    """Imports a file, showing a progress bar on a terminal and occasional lines of text elsewhere."""
    from asusual.memory.ingestion.import_log import new_import_id
    from asusual.presentation.memory import format_import_stage

    import_id = new_import_id()
    logged_rows = 0
    logged_tenths: set[tuple[str, int]] = set()
    with _report_partial_import(memory, import_id), import_progress_bar(sanitise(f"Opening {name}")) as update_bar:

        def reading(share: float, rows: int) -> None:
            nonlocal logged_rows
            update_bar(f"Reading: {rows:,} rows", share)
            if not err.is_terminal and rows - logged_rows >= _LOG_EVERY_ROWS:
                logged_rows = rows
                err.print(f"Read {rows:,} rows ({share:.0%})")

        def learning(stage: str, share: float) -> None:
            update_bar(format_import_stage(stage), share)
            # Learning is logged only if the file was long enough for its reading to be logged.
            if logged_rows and (tenth := (stage, int(share * 10))) not in logged_tenths:
                logged_tenths.add(tenth)
                err.print(f"{format_import_stage(stage)} ({share:.0%})")

        return memory.import_file(
            path,
            date_order=order,
            profile=profile,
            progress=reading,
            learning=learning,
            estimate=estimate,
            import_id=import_id,
        )


@contextmanager
def _report_partial_import(memory: "Memory", import_id: str | None) -> Iterator[None]:
    """If the import is interrupted or fails, says what it had already added and offers to undo that.

    `import_id` is None in watch mode, where the interrupted import is the new one that has not finished.
    """
    from asusual.presentation.memory import format_forgotten, format_partial_import

    earlier_ids = {past.id for past in memory.imports()}
    try:
        yield
    except (KeyboardInterrupt, InputError) as cause:
        new = [past for past in memory.imports() if past.id not in earlier_ids]
        interrupted = next((past for past in new if (past.id == import_id if import_id else not past.finished)), None)
        is_stopped = isinstance(cause, KeyboardInterrupt)
        if interrupted is None:
            if is_stopped and import_id:
                err.print("Stopped. Nothing was added.")
            raise
        prefix = "Stopped. " if is_stopped else ""
        err.print(prefix + format_partial_import(interrupted), style="yellow")
        if is_stopped and sys.stdin.isatty() and typer.confirm("Take it back?", err=True):
            err.print(f"Took back {format_forgotten(memory.forget(ids=[interrupted.id]))}.")
        else:
            suggest_command(memory.user, "To take it back", f"forget --id {interrupted.id}")
        raise


def list_imports(user: UserOption = DEFAULT_USER, as_json: JsonOption = False) -> None:
    """List your recent imports. Each can be taken back."""
    from asusual.presentation.memory import format_entry_count

    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        imports = memory.imports()
    if as_json:
        print_json(imports)
        return
    for past in imports:
        time, state = f"{past.time.astimezone(zone):%Y-%m-%d %H:%M}", "" if past.finished else ", stopped early"
        out.print(sanitise(f"{past.id}  {time}  {format_entry_count(past.events)} ({past.format}){state}"))
    if imports:
        suggest_command(memory.user, "\nTo take one back", "forget --id ID")
    else:
        err.print("No imports yet.")
