"""Loads the made-up sites of `pages.toml`, and generates pages on them."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Self
from urllib.parse import urlencode

from pydantic import BaseModel

UrlAndTitle = tuple[str, str]


class PageTopic(BaseModel):
    """A family of pages on one site, whose titles differ in three cues and a detail."""

    site: str
    title: str
    said: list[str]
    """Templates for how a request describes a page by all three cues."""
    said_briefly: str
    """The same without the first cue."""
    cues: list[list[str]]
    """The possible values of each cue. In "a|b", titles use a, and reworded requests use b."""
    details: list[str]


class SyntheticShop(BaseModel):
    """A shop on which the user habitually sets one URL parameter."""

    site: str
    goods: list[str]
    parameter: str
    values: list[str]
    """The first is the user's habit."""
    said: list[str]
    """Phrases that allude to the habit."""

    def search_page(self, site: str, product: str, value: str | None = None) -> UrlAndTitle:
        query = {"q": product} | ({self.parameter: value} if value else {})
        return f"https://{site}/search?{urlencode(query)}", f"{product} - {site.partition('.')[0].title()}"


class BackgroundPages(BaseModel):
    other_shops: list[str]
    pages: list[UrlAndTitle]
    headlines: list[list[str]]


class SyntheticWeb(BaseModel):
    topics: list[PageTopic]
    shops: list[SyntheticShop]
    background: BackgroundPages


@cache
def load_synthetic_web() -> SyntheticWeb:
    return SyntheticWeb.model_validate(
        tomllib.loads(Path(__file__).with_name("pages.toml").read_text(encoding="utf-8"))
    )


@dataclass(frozen=True)
class TopicPage:
    topic: PageTopic
    cues: tuple[str, ...]
    detail: str

    @classmethod
    def sample(cls, topic: PageTopic, random: Random) -> Self:
        return cls(topic, tuple(map(random.choice, topic.cues)), random.choice(topic.details))

    def with_cue_changed(self, cue: int, random: Random) -> Self:
        """Returns a page that differs from this one in the cue at this index, and perhaps in its detail."""
        other = random.choice([value for value in self.topic.cues[cue] if value != self.cues[cue]])
        cues = (*self.cues[:cue], other, *self.cues[cue + 1 :])
        return replace(self, cues=cues, detail=random.choice(self.topic.details))

    @property
    def url_and_title(self) -> UrlAndTitle:
        title = self.topic.title.format(*(cue.partition("|")[0] for cue in self.cues), detail=self.detail)
        return f"https://{self.topic.site}/p/{slugify(title)}", title[:1].upper() + title[1:]

    def fill_template(self, template: str, *, reworded: bool = False) -> str:
        return template.format(*(cue.split("|")[-1 if reworded else 0] for cue in self.cues))


def slugify(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))
