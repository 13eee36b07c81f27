"""The loop detector's cases: trails that end in a loop, and trails that only look as if they do."""

from dataclasses import dataclass
from random import Random

from asusual.core.events import Target
from asusual.core.execution import Step, Verdict
from asusual.core.page import Action

_OUTCOMES = {"": "worked", "0": "no_effect", "x": "wrong_effect", "#": "blocked", "!": "error_page"}

# By the expected kind of loop, then by name. `parse_trail_script` describes the notation.
TRAIL_SCRIPTS: dict[str | None, dict[str, str]] = {
    "repeat": {
        "a dead button twice": "buy:A:0 buy:A:0",
        "under an overlay twice": "buy:A:# buy:A:#",
        "a dead button on a page that keeps changing": "buy:B:x buy:C:x",
        "a dead button, something else, the button again": "buy:A:0 sort:A:0 buy:A:0",
        "back to a button that failed before": "buy:A:0 help:B back:A buy:A:0",
        "opening the open page twice": "home:A home:A",
    },
    "cycle": {
        "A-B-A-B": "open:B back:A open:B",
        "a toggle": "sort:B sort:C sort:B sort:C",
        "round three pages": "one:B two:C three:A one:B",
        "two filters that undo each other": "oak:B cheap:C oak:B cheap:C",
    },
    "no_progress": {
        "three dead controls": "one:A:0 two:A:0 three:A:0",
        "three error pages": "one:B:! two:C:! three:D:!",
        "wandering among known pages": "b:B c:C d:D b2:B a:A c2:C a2:A d2:D c3:C",
    },
    None: {
        "nothing yet": "",
        "one miss": "buy:A:0",
        "a swallowed click, then success": "buy:A:0 buy:B",
        "an overlay cleared": "buy:A:# close:B buy:C",
        "paging": "next:B next:C next:D next:E next:F next:G next:H",
        "working through a list": "one:B back:A two:C back:A three:D back:A",
        "two misses, far apart": "one:A:0 two:B three:C four:C:0",
        "out of a loop": "buy:A:0 buy:A:0 other:B",
    },
}


@dataclass(frozen=True)
class LoopCase:
    name: str
    label: str | None
    """The expected `Loop.kind` after the last step."""
    steps: list[Step]


def loop_cases(seed: int = 0) -> list[LoopCase]:
    random = Random(seed)
    cases = []
    for label, trails in TRAIL_SCRIPTS.items():
        for name, script in trails.items():
            lead_in = [f"start{n}:page{n}" for n in range(random.randrange(4))]
            cases.append(LoopCase(name, label, parse_trail_script(" ".join([*lead_in, "start:A", script]), random)))
    return cases


def parse_trail_script(script: str, random: Random | None = None) -> list[Step]:
    """Returns a click for each word of `script`, written `control:page` or `control:page:outcome`.

    "buy:A:0 buy:B" is a click on "buy" that has no effect on page A, then one that works and leads to page B. The
    outcome codes are in `_OUTCOMES`. With `random`, element ids vary, as they do when a page is rendered again.
    """
    steps: list[Step] = []
    for number, word in enumerate(script.split(), 1):
        name, _, result = word.partition(":")
        page, _, code = result.partition(":")
        action = Action(kind="click", element=random.randrange(99) if random else 1, target=Target(name=name))
        verdict = Verdict.model_validate({"outcome": _OUTCOMES[code]})
        before = steps[-1].after if steps else "blank"
        steps.append(Step(number=number, action=action, verdict=verdict, before=before, after=page))
    return steps
