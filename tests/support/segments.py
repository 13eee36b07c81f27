"""Builds the segments of events that habits are learned from, and reads the labelled URLs."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from asusual.core.events import Event, Target

SITE = "a.example"
PAUSE = timedelta(seconds=10)


def act(action, role, name, group=None, value=None):
    return {"action": action, "target": Target(role=role, name=name, group=group), "value": value}


def click(name, group=None, role="link"):
    return act("click", role, name, group)


def check(name, group=None):
    return act("check", "checkbox", name, group)


def select(name, value):
    return act("select", "combobox", name, value=value)


def fill(name, value, group=None):
    return act("type", "textbox", name, group, value)


def daily_segments(*days, site=SITE, pause=PAUSE):
    """One segment a day. A path, or a path with a title, is a visit; an action happens on the page visited last."""
    segments = []
    for day, steps in enumerate(days):
        events, url = [], None
        for number, step in enumerate(steps):
            if isinstance(step, str | tuple):
                path, title = (step, None) if isinstance(step, str) else step
                url, step = f"https://{site}{path}", {"action": "visit", "title": title}
            time = datetime(2025, 3, 1, 9, tzinfo=UTC) + timedelta(days=day) + number * pause
            events.append(Event(**{"id": f"{site}-{day}-{number}", "time": time, "url": url} | step))
        segments.append(events)
    return segments


def real_urls():
    """Each URL with its choices, as a kind's first letter and a raw value, and the parameters that are none."""
    lines = Path(__file__).with_name("real_urls.txt").read_text(encoding="utf-8").splitlines()
    rows = [[field.strip() for field in f"{line} ".split(" | ")] for line in lines if not line.startswith("#")]
    return [
        (url, [c.split(":", 1) for c in choices.split(" ¦ ") if c], noise.split()) for url, _, choices, noise in rows
    ]
