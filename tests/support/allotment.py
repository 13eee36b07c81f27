"""A small allotment site that can be altered, and histories of someone who uses it."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

from asusual import Event, Target

from support.model_server import agreeing, model_server
from support.pages import redirect, serve

NOW = datetime(2026, 1, 8, 12, tzinfo=UTC)
BEDS = ["North bed", "Orchard", "Herb spiral", "Pond side"]
JOBS = ["Prune the pear tree", "Mend the water butt", "Turn the compost heap"]


@contextmanager
def allotment_site():
    def front(hit):
        links = "".join(f"<li><a href=/bed/{n}>{name}</a>" for n, name in enumerate(BEDS))
        return f"<title>Plots</title><h1>Plots</h1><ul>{links}</ul><a href=/jobs>Jobs</a> <a href=/log>Log</a>"

    def bed(n):
        return lambda hit: (
            f"<title>Bed: {BEDS[n]} | Plots</title><h1>{BEDS[n]}</h1><a href=/bed/{n}?order=age>Oldest plants</a>"
            f"<p>{'Leek, kale' if hit.query else 'Kale, leek'}"
        )

    def jobs(hit):
        rows = "".join(
            f"<tr><td>{job}<td><form method=post action=/take><input type=hidden name=job value='{job}'>"
            f"<button>{site.button}</button></form>"
            for job in site.jobs
        )
        said = "<p role=status>The job is yours.</p>" if hit.query else ""
        return f"<title>Jobs | Plots</title><h1>Jobs</h1>{said}<h2>{site.heading}</h2><table>{rows}</table>"

    def log(hit):
        return (
            "<title>Log | Plots</title><h1>Log</h1><form method=post action=/harvest>"
            "<label>Day <input name=day></label><label>Weight <input name=weight></label>"
            "<label>Crop <select name=crop><option>Kale<option>Leeks<option>Plums</select></label>"
            f"{site.extra}<button>Record</button></form>"
        )

    def took(where):
        def take(hit):
            site.sent.append(dict(parse_qsl(hit.body.decode())))
            return redirect(where)

        return take

    routes = {"/": front, "/jobs": jobs, "/take": took("/jobs?ok=1"), "/log": log, "/harvest": took("/log")}
    with serve(routes | {f"/bed/{n}": bed(n) for n in range(len(BEDS))}) as site:
        site.sent, site.jobs, site.button, site.heading, site.extra = [], list(JOBS), "Take", "Open", ""
        yield site


def model_taking(row):
    """A model that opens the jobs and presses the button in that row."""

    def reply(asked):
        if "/jobs" not in asked.user.rpartition("<page>")[2].splitlines()[1]:
            return {"actions": [{"do": "click", "on": str(asked.element("Jobs"))}]}
        line = next(line for line in asked.user.rpartition("<page>")[2].splitlines() if row in line)
        return {"actions": [{"do": "click", "on": line.split("[")[1].split("]")[0]}], "then": "finish"}

    reading = {"goal": "other", "outcomes": ["The job is taken"]}
    return model_server(extractor=reading, policy=reply, checker=agreeing("The job is yours"))


def episode_events(days_ago, base, *steps):
    """A step is (path, title) for a visit, or (action, role, name[, value[, group]]) on the page that is open."""
    time, events, url, title = NOW - timedelta(days=days_ago), [], None, None
    for step in steps:
        time += timedelta(seconds=3)
        if step[0].startswith("/"):
            url, title = base + step[0], step[1]
            events.append(Event(time=time, action="visit", url=url, title=title))
        else:
            action, role, name, value, group = (*step, None, None)[:5]
            target = Target(role=role, name=name, group=group)
            events.append(Event(time=time, action=action, url=url, title=title, target=target, value=value))
    return events


def looks_at_bed(days_ago, base, n):
    title = f"Bed: {BEDS[n]} | Plots"
    steps = [("/", "Plots"), ("click", "link", BEDS[n]), (f"/bed/{n}", title)]
    return episode_events(days_ago, base, *steps, ("click", "link", "Oldest plants"), (f"/bed/{n}?order=age", title))


def logs_harvest(days_ago, base, weight, crop="Leeks", *, backwards=False, stray=()):
    day = (NOW - timedelta(days=days_ago)).strftime("%d/%m/%Y")
    fields = [
        ("type", "textbox", "Day", day),
        ("type", "textbox", "Weight", f"{weight} kg"),
        ("select", "combobox", "Crop", crop),
    ]
    fields = fields[::-1] if backwards else fields
    page = ("/log", "Log | Plots")
    return episode_events(days_ago, base, page, *stray, *fields, ("submit", "button", "Record"), page)


def history(base):
    episodes = [
        *(looks_at_bed(days, base, n) for days, n in ((40, 0), (30, 1), (21, 2), (9, 0))),
        logs_harvest(50, base, "1.2", "Kale"),
        logs_harvest(45, base, "0.8", "Kale", backwards=True),
        logs_harvest(20, base, "2.5", stray=[("click", "button", "Help")]),
        logs_harvest(14, base, "3"),
        logs_harvest(4, base, "1.9"),
    ]
    return sorted((event for events in episodes for event in events), key=lambda event: event.time)
