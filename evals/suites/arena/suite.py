"""Enumerates arena's tasks, and takes the stratified sample that runs by default."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain

from asusual.core.utils.interleaving import interleave
from asusual.evals.suites.arena.histories import PersonaHistory
from asusual.evals.suites.arena.personas import (
    APP_BY_PREFERENCE_TYPE,
    PERSONAS,
    PREFERENCE_TYPES_BY_APP,
    Persona,
    with_preference_drift,
)
from asusual.evals.suites.arena.task_builder import ArenaTaskBuilder, InfeasibleTaskError
from asusual.evals.suites.history_files import history_from_events
from asusual.evals.tasks import EvalTask, HistoryFile, Suite

# A stratum is a kind of task, and for single and dual also a preference type: 12 x 2 x 3 + 4 x 6 = 96 tasks.
TASKS_PER_STRATUM = {"single": 3, "dual": 3, "one-hop": 6, "two-hop": 6, "drift": 6, "unanswerable": 6}


def load_arena(*, everything: bool = False) -> Suite:
    """Loads the sample, or all tasks. The strata are interleaved, so that `--limit` covers as many as it can."""
    strata: dict[tuple[str, str], list[EvalTask]] = defaultdict(list)
    for stratum, task in _generate_tasks():
        strata[task.kind, stratum].append(task)
    samples = []
    for index, ((kind, _), tasks) in enumerate(strata.items()):
        # A stratum has 20 tasks. A stride of 7 is coprime to that, so it takes each once and varies the persona.
        spread = [tasks[(3 * index + 7 * step) % len(tasks)] for step in range(len(tasks))]
        samples.append(spread if everything else spread[: TASKS_PER_STRATUM[kind]])
    return Suite(interleave(samples), _history_file)


@cache
def persona_histories() -> dict[str, PersonaHistory]:
    return {persona.name: PersonaHistory(persona) for persona in (*PERSONAS, *map(with_preference_drift, PERSONAS))}


def _history_file(task: EvalTask) -> HistoryFile:
    return history_from_events(persona_histories()[task.user].events)


def _generate_tasks() -> Iterator[tuple[str, EvalTask]]:
    """Yields every task, with the preference type that it is sampled under ("" if its kind is not split by type)."""
    for index, persona in enumerate(PERSONAS):
        history = persona_histories()[persona.name]
        for preference_type in APP_BY_PREFERENCE_TYPE:
            prefix = f"{persona.name}-{_slug(preference_type)}"
            for number in (1, 2):
                single = ArenaTaskBuilder(history, f"{prefix}-single-{number}", "single")
                yield preference_type, single.preference_task([preference_type])
                dual = _two_preference_task(history, f"{prefix}-dual-{number}", preference_type, 2 * index + number)
                yield preference_type, dual
        for task in chain(_recall_tasks(history), _drift_tasks(persona), _unanswerable_tasks(history, index)):
            yield "", task


def _recall_tasks(history: PersonaHistory) -> Iterator[EvalTask]:
    for name, target in history.recall_targets.items():
        kind = "two-hop" if target.cue else "one-hop"
        yield ArenaTaskBuilder(history, f"{history.persona.name}-{kind}-{_slug(name)}", kind).recall_task(name)


def _drift_tasks(persona: Persona) -> Iterator[EvalTask]:
    history = persona_histories()[with_preference_drift(persona).name]
    for preference_type in history.persona.former_preferences:
        builder = ArenaTaskBuilder(history, f"{persona.name}-drift-{_slug(preference_type)}", "drift")
        yield builder.preference_task([preference_type])


def _unanswerable_tasks(history: PersonaHistory, persona_index: int) -> Iterator[EvalTask]:
    templates = ("no_habit", "no_place" if persona_index % 2 else "no_page")
    for number, template in enumerate(templates, 1):
        builder = ArenaTaskBuilder(history, f"{history.persona.name}-unanswerable-{number}", "unanswerable")
        yield builder.unanswerable_task(template)


def _slug(name: str) -> str:
    return name.replace(" ", "-")


def _two_preference_task(history: PersonaHistory, task_id: str, first_type: str, offset: int) -> EvalTask:
    """Pairs `first_type` with another type of the same app: the first feasible one, counting from `offset`."""
    others = [other for other in PREFERENCE_TYPES_BY_APP[APP_BY_PREFERENCE_TYPE[first_type]] if other != first_type]
    for step in range(len(others)):
        second_type = others[(offset + step) % len(others)]
        with suppress(InfeasibleTaskError):
            return ArenaTaskBuilder(history, task_id, "dual").preference_task([first_type, second_type])
    raise InfeasibleTaskError(task_id)
