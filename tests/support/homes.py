"""What the writer of the kept home folders shares with their test."""

from asusual import Agent

from support.paths import TESTS
from support.scripted_roles import ROLES

HOMES = TESTS / "homes"
USER, SITE, PLOTS = "Zoë", "counter.example", "plots.example"


def agent_at(site, host=SITE, roles=ROLES, **settings):
    """Its browser finds `host` on the test's own server, whichever port that has."""
    rules = f"--host-resolver-rules=MAP {host} {site.url.removeprefix('http://')}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return Agent(allowed_sites=[host], chromium_args=[rules], **roles, **settings)


def contents(agent):
    """All that the user gave. What is learned from it may improve."""
    memory = agent.memory(USER)
    given = {
        "events": memory.events(),
        "edits": [habit for habit in memory.habits() if habit.source == "user"],
        "skills": [skill for skill in memory.skills() if skill.source != "history"],
        "feedback": memory.feedback(),
        "runs": agent.runs(USER),
    }
    return _as_json(given)


def research_contents(memory):
    given = {
        "documents": memory.documents(),
        "research_profile": memory.research_profile(),
        "imports": memory.imports(),
        "excluded_sites": memory.excluded_sites(),
        "changes": memory.changes(),
    }
    return _as_json(given)


def _as_json(given):
    return {name: [it.model_dump(mode="json", exclude_none=True) for it in items] for name, items in given.items()}
