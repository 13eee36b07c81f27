"""Loads the Persona2Web benchmark from the user's copy of its task files and memory banks.

Each task is worded at three levels, from vague to explicit, in the folders `personalization_1` to `_3`. A memory bank
is a persona's history.
"""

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

EXPLICIT_LEVEL = 3  # this level names the site, and marks the preferences in bold
_BOLD = re.compile(r"\*\*(.+?)\*\*", re.DOTALL)
# "On **shop.example**, find a kettle" -> "shop.example"
_SITE = re.compile(r"^(?:at|on|in)\s+\**((?:https?://)?[\w-]+(?:\.[\w-]+)+)", re.IGNORECASE)
TaskJson = dict[str, Any]


def load_persona2web(folder: Path) -> Suite:
    rows = _read_task_files(folder)
    personas = {_persona_of(name, row) for name, levels in rows.items() for row in levels.values()}
    banks = {path.stem: path for path in sorted(folder.rglob("*.json")) if path.stem in personas}
    if not banks:
        raise InputError(f"{folder} has no memory bank, such as {min(personas)}.json. Put the benchmark's there.")
    request_time = cache(_day_after_history)
    tasks = [
        _build_task(name, level, levels).model_copy(update={"now": request_time(bank), "history": bank})
        for name, levels in sorted(rows.items())
        for level, row in sorted(levels.items())
        if (bank := banks.get(_persona_of(name, row)))
    ]
    missing = sorted(personas - banks.keys())
    notices = [f"The tasks of {len(missing)} personas are left out: there is no {missing[0]}.json."] if missing else []
    return Suite(tasks, lambda task: HistoryFile.read(banks[task.user]), notices)


def _read_task_files(folder: Path) -> dict[str, dict[int, TaskJson]]:
    """Returns the tasks' JSON by name (the id without its level), and then by level."""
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
    """Returns the time at which a persona's requests are made. The tasks have no date of their own."""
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
    """Takes the site and the bold phrases of the explicit wording as gold.

    Those that also appear in `request` count as stated. The others have to come from the history.
    """
    site = _SITE.match(reference)
    constraints = [Constraint(kind="site", key="site", value=site_of(site[1]) or "")] if site else []
    for phrase in _BOLD.findall(reference):
        if not (site and site[1] in phrase):
            constraints.append(Constraint(kind="attribute", key="preference", value=phrase))
    gold = GoldLabels(incomplete=True)
    for constraint in constraints:
        is_stated = str(constraint.value).casefold() in request.casefold()
        constraint.source = "request" if is_stated else "history"
        preference = GoldPreference(type=constraint.key, constraint=constraint, phrase=constraint.kind != "site")
        if is_stated:
            gold.stated.append(preference)
        else:
            gold.preferences.append(preference)
    return gold
