"""Getting history in: from files or from a browser's profiles, once or whenever they change."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.commands.documents import import_documents, pop_document_paths
from asusual.cli.common import EXIT_NOT_DONE, JsonOption, UserOption, err, open_agent, out, print_json
from asusual.cli.editing import suggest_command
from asusual.core.errors import InputError
from asusual.core.text.strings import format_count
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
    histories = {path: str(path) for path in paths or []}
    if profile and not (browser or paths):
        raise InputError("--profile names a profile of a browser or of a file. Add --browser NAME, or the path.")
    if browser:
        from asusual.memory.importers.browser_profiles import find_browser_profiles

        histories |= {
            found.history: f"{browser}, profile {found.name}" for found in find_browser_profiles(browser, profile)
        }
    if not histories:
        raise InputError(
            "There is nothing to import. Give a history's path, or --browser chrome (or firefox, safari...)."
        )
    if watch and (missing := [path for path in paths or [] if not os.path.lexists(path)]):
        raise InputError(f"{missing[0]}: there is no such file or folder to watch. Check the path.")
    order: DateOrder | None = date_order.value if date_order else None
    reports, person, on_cost = [], None if browser else profile, partial(show_model_cost, spend=not estimate)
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


def _show_watch_reports(watching: Iterator[tuple[str, "ImportReport"]], names: dict[str, str], as_json: bool) -> None:
    """Until Ctrl-C. After a path's first report, only those with news are shown. As JSON, each is one line."""
    err.print("Watching for new history. Press Ctrl-C to stop.")
    told: dict[str, list[str]] = {}
    for path, report in watching:
        if not (report.added or report.examples) and told.get(path) == report.notices:
            continue
        told[path] = report.notices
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
    """With a bar on a terminal, and a line now and then in a log."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from asusual.memory.ingestion.import_log import new_import_id
    from asusual.presentation.memory import format_import_stage

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    logged, tenths, import_id = 0, set[tuple[str, int]](), new_import_id()
    bar = Progress(*columns, console=err, transient=True, disable=not err.is_terminal)
    with _report_partial_import(memory, import_id), bar:
        task = bar.add_task(sanitise(f"Opening {name}"), total=1)

        def reading(share: float, rows: int) -> None:
            nonlocal logged
            # A bar that reaches its end stops its clock, and learning is still to come.
            bar.update(task, description=f"Reading: {rows:,} rows", completed=0.99 * share)
            if not err.is_terminal and rows - logged >= _LOG_EVERY_ROWS:
                logged = rows
                err.print(f"Read {rows:,} rows ({share:.0%})")

        def learning(stage: str, share: float) -> None:
            bar.update(task, description=format_import_stage(stage), completed=0.99 * share)
            if logged and (tenth := (stage, int(share * 10))) not in tenths:
                tenths.add(tenth)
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
    """If the import is cut short, says what it had added and offers to take that back. A watch has no one id."""
    from asusual.presentation.memory import format_forgotten, format_partial_import

    earlier = {past.id for past in memory.imports()}
    try:
        yield
    except (KeyboardInterrupt, InputError) as cause:
        new = [past for past in memory.imports() if past.id not in earlier]
        kept = next((it for it in new if (it.id == import_id if import_id else not it.finished)), None)
        is_stopped = isinstance(cause, KeyboardInterrupt)
        if kept is None:
            if is_stopped and import_id:
                err.print("Stopped. Nothing was added.")
            raise
        err.print("Stopped. " * is_stopped + format_partial_import(kept), style="yellow")
        if is_stopped and sys.stdin.isatty() and typer.confirm("Take it back?", err=True):
            err.print(f"Took back {format_forgotten(memory.forget(ids=[kept.id]))}.")
        else:
            suggest_command(memory.user, "To take it back", f"forget --id {kept.id}")
        raise


def list_imports(user: UserOption = DEFAULT_USER, as_json: JsonOption = False) -> None:
    """List your recent imports. Each can be taken back."""
    from asusual.presentation.memory import format_entry_count

    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        found = memory.imports()
    if as_json:
        print_json(found)
        return
    for past in found:
        time, state = f"{past.time.astimezone(zone):%Y-%m-%d %H:%M}", "" if past.finished else ", stopped early"
        out.print(sanitise(f"{past.id}  {time}  {format_entry_count(past.events)} ({past.format}){state}"))
    if found:
        suggest_command(memory.user, "\nTo take one back", "forget --id ID")
    else:
        err.print("No imports yet.")


def show_model_cost(cost: "ModelCost", *, spend: bool) -> bool:
    unspent = "" if spend else " Nothing was sent. Import again without --estimate to spend it."
    err.print(f"The model: {cost.describe()}{unspent}")
    return spend


def merge_import_reports(reports: list["ImportReport"]) -> "ImportReport":
    from asusual.core.events import ImportReport

    return ImportReport(
        format=" + ".join(dict.fromkeys(report.format for report in reports)),
        added=sum(report.added for report in reports),
        import_id=reports[0].import_id if len(reports) == 1 else None,
        documents=sum(report.documents for report in reports),
        duplicates=sum(report.duplicates for report in reports),
        skipped=sum(report.skipped for report in reports),
        screenshots=sum(report.screenshots for report in reports),
        reasons=sum((Counter(report.reasons) for report in reports), Counter()),
        examples=[example for report in reports for example in report.examples],
        model_calls=sum(report.model_calls for report in reports),
        model_tokens=sum(report.model_tokens for report in reports),
        model_cost=next((report.model_cost for report in reversed(reports) if report.model_cost), None),
        notices=list(dict.fromkeys(notice for report in reports for notice in report.notices)),
    )


def show_import_report(name: str, report: "ImportReport") -> None:
    from asusual.presentation.memory import format_entry_count

    counts = [f"{format_entry_count(report.added)} added"]
    if report.documents:
        counts.append(f"{format_count(report.documents, 'document')} added")
    counts += [f"{report.duplicates:,} already known"] * bool(report.duplicates)
    counts += [f"{report.skipped:,} skipped"] * bool(report.skipped)
    if report.screenshots:
        counts.append(f"{format_count(report.screenshots, 'screenshot')} kept")
    out.print(sanitise(f"{name} ({report.format}): {', '.join(counts)}."))
    if report.model_calls:
        out.print(f"  Model calls: {report.model_calls:,}, with {report.model_tokens:,} tokens.")
    for reason, count in Counter(report.reasons).most_common():
        out.print(sanitise(f"  {count:>7,}  {reason}"), style="dim")
    if report.examples:
        out.print("  The first rows with a fault:")
    for example in report.examples:
        out.print(sanitise(f"    {example}"), style="yellow")
    for notice in report.notices:
        err.print(sanitise(notice), style="yellow")
