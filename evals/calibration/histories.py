"""Reads the labelled histories, and makes thinner ones from them.

    = site.example [orders | videos]
    ? a request => first slot's value / another wording ; lte 20 25
    purchase: what was done, in a sentence
    visit @other.example: the same, on another site
    12.99 [returned]: a product's title         (orders)
    Channel: a video's title                    (videos)

A number is right from the first figure to the second. With nothing after `=>`, the history does not say.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from asusual.core.events import Event
from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import contains_phrase

START, NOW = datetime(2025, 1, 6, 10, tzinfo=UTC), datetime(2026, 1, 5, tzinfo=UTC)
DAYS_APART = 9
# Real histories are often thinner than written ones, and a curve needs values that are in doubt.
SUBSAMPLE_SHARES = (1.0, 0.7, 0.5, 0.35)


@dataclass(frozen=True)
class ValueLabel:
    wordings: list[str]

    def accepts(self, op: ConstraintOp, value: ConstraintValue) -> bool:
        values = value if isinstance(value, list) else [value]
        for wording in self.wordings:
            wanted, *bounds = wording.split()
            if wanted in ("lte", "gte", "eq"):
                figure = values[0 if wanted == "gte" else -1]
                is_within = not isinstance(figure, str) and float(bounds[0]) <= figure <= float(bounds[1])
                if is_within and op in (wanted, "between"):
                    return True
            elif any(contains_phrase(each if isinstance(each, str) else f"{each:g}", wording) for each in values):
                return True
        return False


@dataclass
class LabelledHistory:
    site: str
    requests: dict[str, list[ValueLabel]] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)


def read_labelled_histories(name: str) -> list[LabelledHistory]:
    histories: list[LabelledHistory] = []
    form = ""
    for line in files(__package__).joinpath(f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("= "):
            site, _, form = line[2:].partition(" ")
            histories.append(LabelledHistory(site))
        elif line.startswith("? "):
            request, _, labels = line[2:].partition(" =>")
            wordings = [each.strip().split(" / ") for each in labels.split(";") if each.strip()]
            histories[-1].requests[request] = list(map(ValueLabel, wordings))
        elif line and not line.startswith("#"):
            histories[-1].events.append(_parse_event(line, form, histories[-1]))
    return histories


def subsample_history(history: LabelledHistory) -> Iterator[LabelledHistory]:
    """The whole history first. The person's preferences, and so the labels, stay what they are."""
    for share in SUBSAMPLE_SHARES:
        kept = random.Random(f"{history.site} {share}").sample(history.events, round(share * len(history.events)))
        yield replace(history, events=sorted(kept, key=lambda event: event.time))


def _parse_event(line: str, form: str, history: LabelledHistory) -> Event:
    (head, _, text), number = line.partition(": "), len(history.events)
    time, url = START + timedelta(days=DAYS_APART * number), f"https://{history.site}/item/{number}"
    if form == "orders":
        price, _, returned = head.partition(" ")
        return Event(time=time, action="purchase", url=url, title=text, price=float(price), returned=bool(returned))
    if form == "videos":
        return Event(time=time, action="visit", url=url, title=text, attributes={"kind": "video", "channel": head})
    action, _, site = head.partition(" @")
    return Event.model_validate({"time": time, "action": action, "text": text, "site": site or history.site})
