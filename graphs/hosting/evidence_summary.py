"""Shows in a thread's history what was retrieved and why, without copying the user's history into its checkpoints.

`forget` cannot reach a host's checkpointer. So the summary is a record in the user's database, a checkpoint holds
only that record's id, and the channel looks it up whenever the state is read.
"""

import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from langgraph.channels import LastValue

from asusual.core.constraints import Evidence
from asusual.core.errors import AsusualError
from asusual.core.events import Event
from asusual.core.history import Episode
from asusual.graphs.state import Json
from asusual.memory.habits.wording import format_habit, format_habit_evidence
from asusual.memory.store import UserStore
from asusual.memory.store_registry import StoreRegistry

RETRIEVED_CHANNEL = "retrieved"
"""The name of the channel, and the kind of its records."""
FORGOTTEN_MESSAGE = "This has been forgotten, or has expired."


def save_evidence_summary(store: UserStore, user: str, run_id: str, evidence: Evidence) -> Json:
    """Saves a summary of the evidence, and returns the reference to write to the channel. It blocks."""
    # A server's clients can write to the channel, so another user's record must not be possible to guess.
    record_id = f"{run_id}:{secrets.token_urlsafe()}"
    store.records.put(RETRIEVED_CHANNEL, record_id, _summarise_evidence(evidence))
    return {"user": user, "record": record_id}


class RetrievedChannel(LastValue[Any]):
    """A channel that stores a reference to a summary, and returns the summary itself when it is read."""

    def __init__(self, stores: StoreRegistry) -> None:
        super().__init__(Json | None, RETRIEVED_CHANNEL)
        self._stores = stores

    def copy(self) -> Self:
        return self.from_checkpoint(self.value)

    def from_checkpoint(self, checkpoint: Any) -> Self:
        channel = type(self)(self._stores)
        channel.value = checkpoint
        return channel

    def get(self) -> Any:
        if not isinstance(reference := super().get(), dict):
            return None
        # LangGraph reads channels on its event loop, and database calls are kept off that thread.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self._look_up, reference).result()

    def _look_up(self, reference: Json) -> Json:
        try:
            record = self._stores.user(reference.get("user", "")).records.get(
                RETRIEVED_CHANNEL, str(reference.get("record"))
            )
        except AsusualError as error:
            return {"unavailable": str(error)}
        return record.data if record else {"unavailable": FORGOTTEN_MESSAGE}


def _summarise_evidence(evidence: Evidence) -> Json:
    """Returns the evidence in words. Each entry lists its events' ids, by which `forget` finds the record."""
    leads = {lead.site: lead for lead in evidence.leads}
    sites: list[Json] = []
    for notes in evidence.sites:
        if lead := leads.get(notes.site):
            sites.append({"site": lead.site, "why": lead.why, "events": lead.evidence})
        else:
            sites.append({"site": notes.site, "why": "the request, its start URL or the last run points to it"})
    return {
        "sites": sites,
        "habits": [
            {"text": format_habit(habit), "why": format_habit_evidence(habit), "id": habit.id, "events": habit.evidence}
            for habit in evidence.habits
            if habit.enabled
        ],
        "episodes": [
            {
                "title": episode.title,
                "start": episode.start.isoformat(),
                "why": _explain_episode(episode),
                "events": episode.event_ids,
            }
            for episode in evidence.episodes
            if episode.event_ids
        ],
        "pages": [{"url": page.event.url, "why": page.why, "events": [page.event.id]} for page in evidence.pages],
        "trails": [
            {
                "steps": list(map(_format_event, trail.events)),
                "why": f"one of the episodes most like the request{_format_repeats(len(trail.repeats))}",
                "events": [event.id for event in trail.events],
            }
            for trail in evidence.trails
        ],
        "skills": [
            {"name": skill.name, "site": skill.site, "why": "it may do this task", "id": skill.id}
            for skill in evidence.skills
        ],
    }


def _explain_episode(episode: Episode) -> str:
    fit = "it matches the request" if episode.fits else "it is only the nearest that there is"
    return f"{fit}{'' if episode.in_time else ', though from another time'} (score {episode.score:.2f})"


def _format_repeats(times: int) -> str:
    return f", and done the same way {times + 1} times" if times else ""


def _format_event(event: Event) -> str:
    subject = (event.target and event.target.name) or event.text or event.title or event.url or ""
    return f"{event.action}: {subject}{f' = {event.value}' if event.value else ''}"
