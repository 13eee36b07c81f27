"""All of arena's tasks, and the stratified sample that runs by default."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, zip_longest

from asusual.evals.suites.arena.histories import PersonaHistory
from asusual.evals.suites.arena.personas import (
    APP_BY_PREFERENCE_TYPE,
    PERSONAS,
    PREFERENCE_TYPES_BY_APP,
    with_preference_drift,
)
from asusual.evals.suites.arena.task_builder import ArenaTaskBuilder, InfeasibleTaskError
from asusual.evals.tasks import EvalTask, HistoryFile, Suite

# Of each stratum: 12 types x single and dual x 3, and 4 further kinds x 6, make 96.
TASKS_PER_STRATUM = {"single": 3, "dual": 3, "one-hop": 6, "two-hop": 6, "drift": 6, "unanswerable": 6}


def load_arena(*, everything: bool = False) -> Suite:
    """In an order in which any first few cover as many strata as they can."""
    strata: dict[tuple[str, str], list[EvalTask]] = defaultdict(list)
    for stratum, task in _generate_tasks():
        strata[task.kind, stratum].append(task)
    columns = []
    for number, ((kind, _), tasks) in enumerate(strata.items()):
        # Seven shares no factor with the twenty of a stratum, so this visits each once, and the users in turn.
        spread = [tasks[(3 * number + 7 * step) % len(tasks)] for step in range(len(tasks))]
        columns.append(spread if everything else spread[: TASKS_PER_STRATUM[kind]])
    return Suite([task for task in chain.from_iterable(zip_longest(*columns)) if task], _history_file)


@cache
def persona_histories() -> dict[str, PersonaHistory]:
    return {person.name: PersonaHistory(person) for person in (*PERSONAS, *map(with_preference_drift, PERSONAS))}


def _history_file(task: EvalTask) -> HistoryFile:
    lines = (event.model_dump_json(exclude_defaults=True) for event in persona_histories()[task.user].events)
    return HistoryFile("history.jsonl", "\n".join(lines).encode())


def _generate_tasks() -> Iterator[tuple[str, EvalTask]]:
    for number, person in enumerate(PERSONAS):
        life, name = persona_histories()[person.name], person.name
        for type in APP_BY_PREFERENCE_TYPE:
            slug = type.replace(" ", "-")
            for turn in (1, 2):
                yield type, ArenaTaskBuilder(life, f"{name}-{slug}-single-{turn}", "single").preference_task([type])
                yield type, _two_preference_task(life, f"{name}-{slug}-dual-{turn}", type, 2 * number + turn)
        for memory in life.recall_targets:
            kind = "two-hop" if life.recall_targets[memory].cue else "one-hop"
            yield "", ArenaTaskBuilder(life, f"{name}-{kind}-{memory.replace(' ', '-')}", kind).recall_task(memory)
        changed = persona_histories()[with_preference_drift(person).name]
        for type in changed.persona.former_preferences:
            yield (
                "",
                ArenaTaskBuilder(changed, f"{name}-drift-{type.replace(' ', '-')}", "drift").preference_task([type]),
            )
        for turn, lack in enumerate(("no_habit", ("no_page", "no_place")[number % 2]), 1):
            yield "", ArenaTaskBuilder(life, f"{name}-unanswerable-{turn}", "unanswerable").unanswerable_task(lack)


def _two_preference_task(life: PersonaHistory, id: str, type: str, turn: int) -> EvalTask:
    """The other types of the same app take turns as the second preference."""
    others = [other for other in PREFERENCE_TYPES_BY_APP[APP_BY_PREFERENCE_TYPE[type]] if other != type]
    for step in range(len(others)):
        with suppress(InfeasibleTaskError):
            return ArenaTaskBuilder(life, id, "dual").preference_task([type, others[(turn + step) % len(others)]])
    raise InfeasibleTaskError(id)
