"""What the writer of the kept home folders shares with their test."""

from pathlib import Path

from asusual import Agent

from support.scripted import ROLES

HOMES = Path(__file__).parents[1] / "homes"
USER, SITE = "Zoë", "counter.example"


def agent_at(site, **settings):
    """Its browser finds `SITE` on the test's own server, whichever port that has."""
    rules = f"--host-resolver-rules=MAP {SITE} {site.url.removeprefix('http://')}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return Agent(allowed_sites=[SITE], chromium_args=[rules], **ROLES, **settings)


def contents(agent):
    """All that the user gave. What is learned from it may improve."""
    memory = agent.memory(USER)
    given = {
        "events": memory.events(),
        "edits": [habit for habit in memory.habits() if habit.source == "user"],
        "feedback": memory.feedback(),
        "runs": agent.runs(USER),
    }
    return {name: [it.model_dump(mode="json", exclude_none=True) for it in items] for name, items in given.items()}
