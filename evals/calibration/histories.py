"""Reads the labelled histories, and subsamples them.

A line with "=" starts a history, a line with "?" is a request with its labels, and any other line is an event:

    = site.example [orders | videos]
    ? a request => first slot's value / another wording ; lte 20 25
    purchase: what was done, in a sentence
    visit @other.example: the same, on another site
    12.99 [returned]: a product's title         (orders)
    Channel: a video's title                    (videos)

";" separates the labels of a request's slots, and " / " the accepted wordings of one. "lte 20 25" accepts an upper
limit between 20 and 25. Nothing after `=>` means that the history does not answer the request.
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
# Real histories are often sparser than these, and a calibration curve needs low-confidence values too.
SUBSAMPLE_SHARES = (1.0, 0.7, 0.5, 0.35)


@dataclass(frozen=True)
class ValueLabel:
    """The right value for a slot, as alternative wordings: phrases, or ranges such as "lte 20 25"."""

    wordings: list[str]

    def accepts(self, op: ConstraintOp, value: ConstraintValue) -> bool:
        values = value if isinstance(value, list) else [value]
        for wording in self.wordings:
            expected_op, *bounds = wording.split()
            if expected_op in ("lte", "gte", "eq"):
                limit = values[0] if expected_op == "gte" else values[-1]  # a "between" has both ends
                is_within = not isinstance(limit, str) and float(bounds[0]) <= limit <= float(bounds[1])
                if is_within and op in (expected_op, "between"):
                    return True
            elif any(contains_phrase(item if isinstance(item, str) else f"{item:g}", wording) for item in values):
                return True
        return False


@dataclass
class LabelledHistory:
    site: str
    requests: dict[str, list[ValueLabel]] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)


def read_labelled_histories(name: str) -> list[LabelledHistory]:
    histories: list[LabelledHistory] = []
    line_format = ""
    for line in files(__package__).joinpath(f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("= "):
            site, _, line_format = line[2:].partition(" ")
            histories.append(LabelledHistory(site))
        elif line.startswith("? "):
            request, _, labels = line[2:].partition(" =>")
            wordings = [label.strip().split(" / ") for label in labels.split(";") if label.strip()]
            histories[-1].requests[request] = list(map(ValueLabel, wordings))
        elif line and not line.startswith("#"):
            histories[-1].events.append(_parse_event(line, line_format, histories[-1]))
    return histories


def subsample_history(history: LabelledHistory) -> Iterator[LabelledHistory]:
    """Yields the whole history, then random subsets of its events. The labels stay the same."""
    for share in SUBSAMPLE_SHARES:
        kept = random.Random(f"{history.site} {share}").sample(history.events, round(share * len(history.events)))
        yield replace(history, events=sorted(kept, key=lambda event: event.time))


def _parse_event(line: str, line_format: str, history: LabelledHistory) -> Event:
    head, _, text = line.partition(": ")
    number = len(history.events)
    time = START + timedelta(days=DAYS_APART * number)
    url = f"https://{history.site}/item/{number}"
    if line_format == "orders":
        price, _, returned = head.partition(" ")
        return Event(time=time, action="purchase", url=url, title=text, price=float(price), returned=bool(returned))
    if line_format == "videos":
        return Event(time=time, action="visit", url=url, title=text, attributes={"kind": "video", "channel": head})
    action, _, site = head.partition(" @")
    return Event.model_validate({"time": time, "action": action, "text": text, "site": site or history.site})
