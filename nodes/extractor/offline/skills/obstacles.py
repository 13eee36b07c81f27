"""Explains a request that is meant for a skill but cannot be given to it: the skill is off, or a value is missing."""

from collections.abc import Sequence

from asusual.core.constraints import Obstacle, Request
from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import split_words
from asusual.core.text.strings import join_with_and
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.extractor.offline.skills.by_meaning import match_by_meaning
from asusual.nodes.extractor.offline.skills.by_wording import is_same_request, match_by_wording
from asusual.nodes.extractor.offline.skills.lexicon import SkillLexicon
from asusual.nodes.extractor.offline.skills.slot_values import take_slot_values
from asusual.nodes.parsing.scanner import TextScanner, matches_pattern
from asusual.tools.embedder import Embedder


def find_skill_obstacle(
    request: Request, on: Sequence[Skill], off: Sequence[Skill], embedder: Embedder
) -> Obstacle | None:
    """For a request that none of the skills that are `on` fits, and in which the rules found no job of their own."""
    for skill in off:
        if _matches_request(skill, request, embedder) or _empty_slots(skill, request, embedder):
            state = "is switched off" if not skill.enabled else "was set aside, because it kept failing"
            return Obstacle(cause="skill_off", reason=f"Your skill “{skill.name}” {state}.", skill_id=skill.id)
    for skill in on:
        if empty := _empty_slots(skill, request, embedder):
            reason = (
                f"Your skill “{skill.name}” needs {join_with_and([_describe_missing_value(each) for each in empty])}."
            )
            return Obstacle(cause="skill_needs_value", reason=reason, skill_id=skill.id)
    return None


def _matches_request(skill: Skill, request: Request, embedder: Embedder) -> bool:
    if skill.origin and is_same_request(skill.origin.request, request.text):
        return True
    if skill.wording:
        return match_by_wording(skill, request.text) is not None
    fit = match_by_meaning(skill, request.text, request.now, embedder)
    return fit is not None and fit.score >= 1


def _empty_slots(skill: Skill, request: Request, embedder: Embedder) -> list[SkillSlot]:
    """Those that the request leaves empty, if it opens with the skill's verb and has no word foreign to the skill."""
    # A slot in the wording has to be given each time, whatever its default.
    asked = SLOT_PATTERN.findall(skill.wording or "")
    slots = [each.model_copy(update={"default": None}) if each.name in asked else each for each in skill.slots]
    sentence, own = TextScanner(request.text), SkillLexicon(skill, embedder)
    values = take_slot_values(sentence, skill.model_copy(update={"slots": slots}), request.now, own)
    names = [each for each in values.unfilled if each.kind == "name"]
    if len(names) == 1 and (name := sentence.take_first(r"(?<=\s)(?-i:[A-Z]\w+(?: [A-Z]\w+)*)")):
        values.given[names[0].name] = name[0]
    said = [word for word in split_words(sentence.rest) if not matches_pattern(word, "@grammar|@courtesies|@usual")]
    has_verb = bool(said) and (own.is_action_word(said[0]) or (said[0],) == split_words(skill.wording or "")[:1])
    return values.unfilled if has_verb and all(map(own.has, said)) else []


def _describe_missing_value(empty: SkillSlot) -> str:
    example = next(iter(empty.values), None)
    return f"a value for “{empty.name}”" + f" (such as {example})" * bool(example)
