"""One user's real memory, and the no-model roles on top of it."""

import asyncio
from datetime import UTC, datetime, timedelta

from asusual.core.constraints import Request
from asusual.core.events import Event, ImportReport
from asusual.nodes.extractor.answers import habits_from_answers
from asusual.nodes.extractor.offline.extractor import RuleExtractor
from asusual.nodes.retriever.offline.retriever import MemoryRetriever

from support.segments import check, click, daily_segments, fill, select

NOW = datetime(2025, 6, 1, 12, tzinfo=UTC)
TOOLS = "tools.example"
WARES = ["hammer", "paint roller", "garden hose", "ladder", "torch", "padlock", "doormat", "light bulb"]


class Resolver:
    def __init__(self, store, embedder):
        self.store, self.embedder = store, embedder

    def learn(self, events):
        list(self.store.store_events(events, ImportReport(format="events")))
        self.store.learn()
        return self

    def retrieve(self, text, **more):
        return asyncio.run(MemoryRetriever(self.embedder).retrieve(Request(text=text, now=NOW, **more), self.store))

    def resolve(self, text, **more):
        """Resolves as the graph does, remembering any answers."""
        request = Request(text=text, now=NOW, **more)
        resolution = asyncio.run(RuleExtractor(self.embedder).extract(request, self.retrieve(text, **more)))
        for habit in habits_from_answers(request, resolution):
            self.store.save_edit(habit)
        return resolution


def values(resolution):
    return {each.id: each.value for each in resolution.constraints if each.kind != "site"}


def find(resolution, id):
    return next(each for each in resolution.constraints if each.id == id)


def weekly_events(site, *lines, start=0):
    """Free-text events, a week apart, from lines such as "purchase: Oak desk, $120"."""
    first = datetime(2025, 1, 6, 10, tzinfo=UTC) + timedelta(hours=start)
    return [
        Event(time=first + timedelta(weeks=week), action=action, text=text, site=site)
        for week, (action, text) in enumerate(line.split(": ", 1) for line in lines)
    ]


def shopping(ware, sort="Price: lowest first", finish=None, keep="Save to favourites"):
    url = f"/find?text={ware.replace(' ', '+')}"
    steps = ["/", fill("Search", ware), {"action": "visit", "url": f"https://{TOOLS}{url}", "title": f"{ware} | Tools"}]
    if finish:
        url += f"&finish={finish}"
        steps += [check(finish, "Finish"), url]
    if sort:
        steps += [select("Order by", sort), f"{url}&order={'price_asc' if 'lowest' in sort else 'rating_desc'}"]
    item = {
        "action": "visit",
        "url": f"https://{TOOLS}/item/{ware.replace(' ', '-')}",
        "title": f"Sturdy {ware} | Tools",
    }
    return [*steps, click(f"Sturdy {ware}"), item, *([click(keep, role="button")] if keep else [])]


def on_tools(*days):
    return [event for segment in daily_segments(*days, site=TOOLS) for event in segment]
