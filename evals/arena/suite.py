"""All of arena's tasks, and the stratified sample that runs by default."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, zip_longest

from asusual.evals.arena.histories import Life
from asusual.evals.arena.making import Impossible, Maker
from asusual.evals.arena.people import APP_OF, PEOPLE, TYPES, drifted
from asusual.evals.tasks import HistoryFile, Suite, Task

# Of each stratum: 12 types x single and dual x 3, and 4 further kinds x 6, make 96.
SAMPLE = {"single": 3, "dual": 3, "one-hop": 6, "two-hop": 6, "drift": 6, "unanswerable": 6}


def arena(*, everything: bool = False) -> Suite:
    """In an order in which any first few cover as many strata as they can."""
    strata: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for stratum, task in _tasks():
        strata[task.kind, stratum].append(task)
    columns = []
    for number, ((kind, _), tasks) in enumerate(strata.items()):
        # Seven shares no factor with the twenty of a stratum, so this visits each once, and the users in turn.
        spread = [tasks[(3 * number + 7 * step) % len(tasks)] for step in range(len(tasks))]
        columns.append(spread if everything else spread[: SAMPLE[kind]])
    return Suite([task for task in chain.from_iterable(zip_longest(*columns)) if task], _history)


@cache
def lives() -> dict[str, Life]:
    return {person.name: Life(person) for person in (*PEOPLE, *map(drifted, PEOPLE))}


def _history(task: Task) -> HistoryFile:
    lines = (event.model_dump_json(exclude_defaults=True) for event in lives()[task.user].events)
    return HistoryFile("history.jsonl", "\n".join(lines).encode())


def _tasks() -> Iterator[tuple[str, Task]]:
    for number, person in enumerate(PEOPLE):
        life, name = lives()[person.name], person.name
        for type in APP_OF:
            slug = type.replace(" ", "-")
            for turn in (1, 2):
                yield type, Maker(life, f"{name}-{slug}-single-{turn}", "single").needing([type])
                yield type, _dual(life, f"{name}-{slug}-dual-{turn}", type, 2 * number + turn)
        for memory in life.memories:
            kind = "two-hop" if life.memories[memory].cue else "one-hop"
            yield "", Maker(life, f"{name}-{kind}-{memory.replace(' ', '-')}", kind).recalling(memory)
        changed = lives()[drifted(person).name]
        for type in changed.person.former:
            yield "", Maker(changed, f"{name}-drift-{type.replace(' ', '-')}", "drift").needing([type])
        for turn, lack in enumerate(("no_habit", ("no_page", "no_place")[number % 2]), 1):
            yield "", Maker(life, f"{name}-unanswerable-{turn}", "unanswerable").unanswerable(lack)


def _dual(life: Life, id: str, type: str, turn: int) -> Task:
    """The other types of the same app take turns as the second preference."""
    others = [other for other in TYPES[APP_OF[type]] if other != type]
    for step in range(len(others)):
        with suppress(Impossible):
            return Maker(life, id, "dual").needing([type, others[(turn + step) % len(others)]])
    raise Impossible(id)
