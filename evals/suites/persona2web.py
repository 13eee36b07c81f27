"""Persona2Web's own task files and memory banks, from a folder that the user has."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from dateutil.parser import parse

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.web.sites import site_of
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference, HistoryFile, Suite

EXPLICIT_LEVEL = 3  # the level that spells out the site and, in bold, the preferences
_BOLD = re.compile(r"\*\*(.+?)\*\*", re.DOTALL)
_SITE = re.compile(r"^(?:at|on|in)\s+\**((?:https?://)?[\w-]+(?:\.[\w-]+)+)", re.IGNORECASE)
TaskJson = dict[str, Any]


def load_persona2web(folder: Path) -> Suite:
    rows = _read_task_files(folder)
    personas = {_persona_of(name, row) for name, levels in rows.items() for row in levels.values()}
    banks = {path.stem: path for path in sorted(folder.rglob("*.json")) if path.stem in personas}
    if not banks:
        raise InputError(f"{folder} has no memory bank, such as {min(personas)}.json. Put the benchmark's there.")
    last_day = cache(_day_after_history)
    tasks = [
        _build_task(name, level, levels).model_copy(update={"now": last_day(bank), "history": bank})
        for name, levels in sorted(rows.items())
        for level, row in sorted(levels.items())
        if (bank := banks.get(_persona_of(name, row)))
    ]
    lacking = sorted(personas - banks.keys())
    notices = [f"The tasks of {len(lacking)} personas are left out: there is no {lacking[0]}.json."] if lacking else []
    return Suite(tasks, lambda task: HistoryFile.read(banks[task.user]), notices)


def _read_task_files(folder: Path) -> dict[str, dict[int, TaskJson]]:
    rows: dict[str, dict[int, TaskJson]] = defaultdict(dict)
    for level in range(1, EXPLICIT_LEVEL + 1):
        for path in sorted(folder.glob(f"**/personalization_{level}/*.json")):
            row = _read_json(path)
            if not (isinstance(row, dict) and all(isinstance(row.get(key), str) for key in ("task_id", "intent"))):
                raise InputError(f"{path} is not a Persona2Web task: it needs a task_id and an intent.")
            rows[row["task_id"].removesuffix(str(level))].setdefault(level, row)
    if not rows:
        raise InputError(f"{folder} has no personalization_1, _2 or _3 folder of tasks. Give the benchmark's checkout.")
    return rows


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None


def _persona_of(name: str, row: TaskJson) -> str:
    return str(row.get("persona") or name.rpartition("_")[0])


def _day_after_history(bank: Path) -> datetime | None:
    """The tasks have no date, so they are asked just after the history ends."""
    content, times = _read_json(bank), []
    for record in content.get("memory_bank", []) if isinstance(content, dict) else []:
        with suppress(ValueError, KeyError, TypeError, OverflowError):
            times.append(parse(record["timestamp"], ignoretz=True).replace(tzinfo=UTC))
    return max(times) + timedelta(days=1) if times else None


def _build_task(name: str, level: int, levels: dict[int, TaskJson]) -> EvalTask:
    row = levels[level]
    request = _request_text(row).replace("**", "")
    reference = _request_text(levels[EXPLICIT_LEVEL]) if EXPLICIT_LEVEL in levels else None
    return EvalTask(
        id=row["task_id"],
        request=request,
        user=_persona_of(name, row),
        kind=f"level-{level}",
        entry_url=row.get("start_url"),
        reference=reference,
        gold=_parse_gold(reference, request) if reference else None,
    )


def _request_text(row: TaskJson) -> str:
    return str(row["intent"]).strip().removeprefix("Query:").strip()


def _parse_gold(reference: str, request: str) -> GoldLabels:
    gold, site = GoldLabels(incomplete=True), _SITE.match(reference)
    wanted = [Constraint(kind="site", key="site", value=site_of(site[1]) or "")] if site else []
    bold = _BOLD.findall(reference)
    wanted += [Constraint(kind="attribute", key="preference", value=b) for b in bold if not (site and site[1] in b)]
    for each in wanted:
        said = str(each.value).casefold() in request.casefold()
        each.source = "request" if said else "history"
        preference = GoldPreference(type=each.key, constraint=each, phrase=each.kind != "site")
        (gold.stated if said else gold.preferences).append(preference)
    return gold
