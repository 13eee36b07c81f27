"""Roles that answer from a task's gold labels. They are the only way in which gold reaches the agent."""

import asyncio

from asusual.core.constraints import Evidence, Intent, Question, Request, Resolution
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes, habit_id
from asusual.core.history import History, RecalledPage
from asusual.core.web.sites import site_of
from asusual.evals.baselines.common import ALL_EVENTS
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference
from asusual.nodes.parsing.parts.constraints import stated_constraint

# A rarer choice becomes an occasional habit, which is applied only on request, as it would if it had been learned.
MIN_REGULAR_SHARE = 0.5


class OracleRetriever:
    """Returns the user's gold profile as habits, the page that the request refers to, and the events behind them."""

    def __init__(self, task: EvalTask) -> None:
        self._gold = task.gold or GoldLabels()
        self._url = task.start_url or task.entry_url

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._evidence, history)

    def _evidence(self, history: History) -> Evidence:
        events = history.latest(ALL_EVENTS)
        site = site_of(self._url or "")
        evidence = Evidence()
        task_only = [preference for preference in self._gold.preferences if preference not in self._gold.profile]
        for preference in (*self._gold.profile, *task_only):
            supporting = [event for event in events if event.time in preference.evidence]
            evidence.events += supporting
            if preference.constraint.kind == "episode":
                evidence.pages += [
                    RecalledPage(event=event, episode_id="", score=1, why="given") for event in supporting[:1]
                ]
            elif preference.constraint.kind == "site":
                site = site_of(str(preference.constraint.value))
            else:
                evidence.habits.append(_habit_from_gold(preference, supporting, site))
        if site:
            evidence.sites = [history.site_notes(site) or SiteNotes(site=site, home_url=f"https://{site}/")]
        return evidence


def _habit_from_gold(preference: GoldPreference, supporting: list[Event], site: str | None) -> Habit:
    gold, occasional = preference.constraint, preference.share < MIN_REGULAR_SHARE
    return Habit(
        id=habit_id(site, gold.kind, gold.key),
        site=site,
        support=len(supporting),
        chances=len(supporting) if occasional else round(len(supporting) / preference.share),
        confidence=max(preference.share, MIN_REGULAR_SHARE),
        occasional=occasional,
        evidence=[event.id for event in supporting],
        **gold.model_dump(include={"kind", "key", "op", "value", "unit"}),
    )


class OracleExtractor:
    """Returns the gold intent and constraints, or a question if the history cannot settle the request."""

    def __init__(self, task: EvalTask) -> None:
        self._task = task

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        gold = self._task.gold or GoldLabels()
        if gold.unanswerable:
            return Resolution(questions=[Question(id="gold", text="Your history does not settle this. Which is it?")])
        constraints = [preference.constraint for preference in gold.needed]
        site = site_of(self._task.start_url or self._task.entry_url or "")
        if site and all(constraint.kind != "site" for constraint in constraints):
            constraints.append(stated_constraint("site", "site", site))
        numbered = [
            constraint.model_copy(update={"id": f"gold-{number}"}) for number, constraint in enumerate(constraints, 1)
        ]
        return Resolution(intent=(gold.intent or Intent(summary=request.text)).model_copy(), constraints=numbered)
