"""The made-up sites of `pages.toml`."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Self
from urllib.parse import urlencode

from pydantic import BaseModel

Visit = tuple[str, str]
"""An address and its title."""


class Topic(BaseModel):
    site: str
    title: str
    said: list[str]
    said_briefly: str
    cues: list[list[str]]
    details: list[str]


class Shop(BaseModel):
    site: str
    goods: list[str]
    parameter: str
    values: list[str]
    """The first is the user's habit."""
    said: list[str]

    def search(self, site: str, goods: str, value: str | None = None) -> Visit:
        query = {"q": goods} | ({self.parameter: value} if value else {})
        return f"https://{site}/search?{urlencode(query)}", f"{goods} - {site.partition('.')[0].title()}"


class Background(BaseModel):
    other_shops: list[str]
    pages: list[Visit]
    headlines: list[list[str]]


class Web(BaseModel):
    topics: list[Topic]
    shops: list[Shop]
    background: Background


@cache
def web() -> Web:
    return Web.model_validate(tomllib.loads(Path(__file__).with_name("pages.toml").read_text(encoding="utf-8")))


@dataclass(frozen=True)
class Page:
    topic: Topic
    cues: tuple[str, ...]
    detail: str

    @classmethod
    def any(cls, topic: Topic, random: Random) -> Self:
        return cls(topic, tuple(map(random.choice, topic.cues)), random.choice(topic.details))

    def varied(self, cue: int, random: Random) -> Self:
        """A page that differs from this one in that cue, and perhaps in its detail."""
        other = random.choice([each for each in self.topic.cues[cue] if each != self.cues[cue]])
        cues = (*self.cues[:cue], other, *self.cues[cue + 1 :])
        return replace(self, cues=cues, detail=random.choice(self.topic.details))

    @property
    def visit(self) -> Visit:
        title = self.topic.title.format(*(cue.partition("|")[0] for cue in self.cues), detail=self.detail)
        return f"https://{self.topic.site}/p/{slug(title)}", title[:1].upper() + title[1:]

    def say(self, template: str, *, reworded: bool = False) -> str:
        return template.format(*(cue.split("|")[-1 if reworded else 0] for cue in self.cues))


def slug(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))
