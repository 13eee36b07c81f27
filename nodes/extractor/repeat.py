"""Reuses the resolution of a request that was done and verified before, with or without a model."""

from urllib.parse import urlsplit

from asusual.core.constraints import Evidence, Request, Resolution
from asusual.core.roles import Extractor
from asusual.core.skills import Skill, build_skill_call
from asusual.core.text.strings import collapse_whitespace
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.scanner import compile_pattern


class RepeatExtractor:
    """Returns the stored resolution if exactly one skill was saved from this same request, or else asks `base`."""

    def __init__(self, base: Extractor) -> None:
        self._base = base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        skills = [
            skill
            for skill in applicable_skills(request, evidence)
            if skill.origin and is_same_request(skill.origin.request, request.text)
        ]
        if len(skills) != 1 or request.answers or not (origin := skills[0].origin):
            return await self._base.extract(request, evidence)
        resolution = Resolution.model_validate(origin.resolution)
        resolution.skill = build_skill_call(skills[0], origin.values, request.now).model_copy(
            update={"is_repeat": True}
        )
        resolution.skill.doubt = start_url_notice(skills[0], request)
        return resolution


def is_same_request(one: str, other: str) -> bool:
    return strip_courtesies(one) == strip_courtesies(other)


def strip_courtesies(text: str) -> str:
    """Removes polite words and closing punctuation: "Please open my inbox, thanks!" gives "open my inbox"."""
    text = collapse_whitespace(text)
    return compile_pattern(r"^(?:(?:@courtesies|@openers)[ ,]+)+|(?:[ ,]+@courtesies)*[ .!]*$").sub("", text)


def applicable_skills(request: Request, evidence: Evidence) -> list[Skill]:
    """Returns the retrieved skills that may be used for this request.

    None may be used for a follow-up, whose meaning depends on the previous request. If the request starts on a
    particular page, only skills that start on that page may be used.
    """
    if request.previous:
        _, carried = resolve_follow_up(parse_request(request.text), request.previous)
        if carried:
            return []
    return [
        skill
        for skill in evidence.skills
        if not _is_deep_link(request.start_url)
        or request.start_url == skill.steps[0].value
        or (skill.origin and request.start_url == skill.origin.start_url)
    ]


def start_url_notice(skill: Skill, request: Request) -> str | None:
    """Returns a notice if the skill starts on a particular page that this request did not give."""
    start = skill.origin.start_url if skill.origin else None
    return f"I started at {start}, as last time." if _is_deep_link(start) and not request.start_url else None


def _is_deep_link(url: str | None) -> bool:
    parts = urlsplit(url or "")
    return bool(parts.path.strip("/") or parts.query or parts.fragment)
