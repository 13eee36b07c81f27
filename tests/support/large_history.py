"""A made-up browser history shaped like a real one: mostly mail and news, a few shops, and a long tail of sites.

`python tests/support/large_history.py FILE` writes the full size as JSON Lines.
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from urllib.parse import quote_plus

SUBJECTS = [
    "budget",
    "election",
    "storm",
    "transfer",
    "strike",
    "vaccine",
    "housing",
    "rail",
    "inflation",
    "museum",
    "drought",
    "festival",
]
TURNS = ["talks stall", "row deepens", "plan unveiled", "explained", "live updates", "what we know", "in pictures"]
MAILS = ["Your invoice", "Re: Friday", "Delivery update", "Team notes", "Weekly digest", "Re: the boiler", "Tickets"]
GOODS = [
    "kettle",
    "desk lamp",
    "backpack",
    "headphones",
    "frying pan",
    "umbrella",
    "monitor",
    "rain jacket",
    "toaster",
    "tent",
]
DISHES = ["lentil soup", "risotto", "flatbread", "curry", "noodles", "apple cake", "chilli", "modern art cake"]
TOWNS = ["Porto", "Ghent", "Lyon", "Krakow", "Turin", "Bergen", "Split"]
PAPERS = [
    f"{name}.example"
    for name in ["courier", "herald", "dispatch", "gazette", "tribune", "observer", "ledger", "bulletin"]
]
TAIL = [
    f"{first}{second}.example"
    for first, second in product(
        [
            "garden",
            "cycle",
            "photo",
            "guitar",
            "chess",
            "travel",
            "coffee",
            "linux",
            "parent",
            "money",
            "fitness",
            "craft",
            "movie",
        ],
        [
            "forum",
            "blog",
            "wiki",
            "hub",
            "world",
            "guide",
            "club",
            "notes",
            "daily",
            "help",
            "talk",
            "zone",
            "digest",
            "lab",
        ],
    )
][:180]


def _mail(dice):
    box = "https://mail.google.com/mail/u/0/"
    yield f"{box}?tab=rm&ogbl#inbox", f"Inbox ({dice.randrange(40)}) - Gmail"
    for _ in range(dice.randrange(1, 7)):
        yield f"{box}?tab=rm&ogbl#inbox/FMfcg{dice.getrandbits(80):x}", f"{dice.choice(MAILS)} - Gmail"
        yield f"{box}?tab=rm&ogbl#inbox", f"Inbox ({dice.randrange(40)}) - Gmail"
    if dice.random() < 0.1:
        yield f"{box}#search/{quote_plus(dice.choice(MAILS))}", "Search results - Gmail"


def _news(dice):
    site = dice.choices(PAPERS, range(len(PAPERS), 0, -1))[0]
    name, section = site.partition(".")[0].title(), dice.choice(["world", "world", "sport", "business"])
    yield f"https://www.{site}/", f"The {name}"
    yield f"https://www.{site}/{section}", f"{section.title()} | The {name}"
    if dice.random() < 0.7:
        code = f"ed={PAPERS.index(site) + 2}&tab={'latest' if len(site) % 2 else 'most-read'}"
        yield f"https://www.{site}/{section}?{code}", f"{section.title()} | The {name}"
    for _ in range(dice.randrange(1, 6)):
        story = f"{dice.choice(SUBJECTS).title()} {dice.choice(TURNS)}"
        address = f"articles/{story.lower().replace(' ', '-')}-{dice.randrange(10**6)}?ref=front&utm_medium=web"
        yield f"https://www.{site}/{address}", f"{story} | The {name}"


def _search(dice):
    site = dice.choice(TAIL)
    query = f"{site.partition('.')[0][:6]} {dice.choice(['tips', 'for beginners', 'problems', 'art', 'review'])}"
    yield f"https://www.google.com/search?q={quote_plus(query)}&sourceid=chrome&ie=UTF-8", f"{query} - Google Search"
    yield f"https://{site}/posts/{dice.randrange(900)}", query.capitalize()
    if "forum" in site or "talk" in site:
        yield f"https://{site}/threads", "Threads"
        yield f"https://{site}/threads?f={len(site) * 1013}&view=compact", "Threads"


def _video(dice):
    for _ in range(dice.randrange(1, 5)):
        yield f"https://www.youtube.com/watch?v={dice.getrandbits(44):x}", f"How to: {dice.choice(DISHES)} - YouTube"


def _refining(site, things, *choices):
    def episode(dice):
        thing = dice.choice(things)
        url, title = f"https://{site}/search?q={quote_plus(thing)}", f"{thing} - {site}"
        yield url, title
        for choice in choices:
            if dice.random() < 0.9:
                yield (url := f"{url}&{choice}"), title
        yield f"https://{site}/item/{dice.randrange(10**5)}", f"{thing.title()} no. {dice.randrange(90)}"

    return episode


EPISODE_KINDS = {
    _mail: 42,
    _news: 30,
    _search: 19,
    _video: 4,
    _refining("wares.example", GOODS, "sort=price_asc", "min_rating=4"): 1.5,
    _refining("outfit.example", ["shirt", "jumper", "coat", "shorts"], "size=M", "colour=navy"): 0.7,
    _refining("stays.example", TOWNS, "order=review_score", "free_cancellation=1", "max_price=120"): 0.6,
    _refining("cook.example", DISHES, "diet=vegetarian"): 1,
    _refining("jobs.example", ["analyst", "editor", "planner"], "remote=true", "sort=date"): 0.6,
    _refining("code.example", ["parser", "queue", "logger", "cache"], "language=Python"): 0.6,
}


def large_history(visits=30_000):
    dice, time, made = random.Random(0), datetime(2025, 1, 6, 8, tzinfo=UTC), []
    while len(made) < visits:
        for url, title in dice.choices(list(EPISODE_KINDS), list(EPISODE_KINDS.values()))[0](dice):
            time += timedelta(seconds=dice.randrange(4, 70))
            made.append({"time": time.isoformat(), "action": "visit", "url": url, "title": title})
        time += timedelta(minutes=dice.randrange(5, 170) * 30_000 / visits)
    return made[:visits]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(f"{json.dumps(visit)}\n" for visit in large_history()))
