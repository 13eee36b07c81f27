"""Explains why the skill that a request is meant for cannot be used: it is switched off, or a value is missing."""

from collections.abc import Sequence

from asusual.core.constraints import Obstacle, Request
from asusual.core.skills import Skill, SkillSlot
from asusual.core.text.matching import split_words
from asusual.core.text.strings import join_with_and
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.extractor.offline.skills.by_meaning import match_by_meaning
from asusual.nodes.extractor.offline.skills.by_wording import match_by_wording
from asusual.nodes.extractor.offline.skills.lexicon import SkillLexicon
from asusual.nodes.extractor.offline.skills.slot_values import take_slot_values
from asusual.nodes.extractor.repeat import is_same_request
from asusual.nodes.parsing.scanner import TextScanner, matches_pattern
from asusual.tools.embedder import Embedder


def find_skill_obstacle(
    request: Request, enabled: Sequence[Skill], disabled: Sequence[Skill], embedder: Embedder
) -> Obstacle | None:
    """Returns the obstacle, if any, for a request that neither the rules nor an enabled skill can do."""
    for skill in disabled:
        if _matches_request(skill, request, embedder) or _empty_slots(skill, request, embedder):
            state = "is switched off" if not skill.enabled else "was set aside, because it kept failing"
            return Obstacle(cause="skill_off", reason=f"Your skill “{skill.name}” {state}.", skill_id=skill.id)
    for skill in enabled:
        if slots := _empty_slots(skill, request, embedder):
            missing = join_with_and([_describe_missing_value(slot) for slot in slots])
            reason = f"Your skill “{skill.name}” needs {missing}."
            return Obstacle(cause="skill_needs_value", reason=reason, skill_id=skill.id)
    return None


def _matches_request(skill: Skill, request: Request, embedder: Embedder) -> bool:
    if skill.origin and is_same_request(skill.origin.request, request.text):
        return True
    if skill.wording:
        return match_by_wording(skill, request.text) is not None
    match = match_by_meaning(skill, request.text, request.now, embedder)
    return match is not None and match.score >= 1


def _empty_slots(skill: Skill, request: Request, embedder: Embedder) -> list[SkillSlot]:
    """Returns the slots left empty by a request that starts with the skill's verb and uses only the skill's words."""
    # A slot in the wording has to be given each time, whatever its default.
    in_wording = SLOT_PATTERN.findall(skill.wording or "")
    slots = [slot.model_copy(update={"default": None}) if slot.name in in_wording else slot for slot in skill.slots]
    scanner, lexicon = TextScanner(request.text), SkillLexicon(skill, embedder)
    values = take_slot_values(scanner, skill.model_copy(update={"slots": slots}), request.now, lexicon)
    name_slots = [slot for slot in values.unfilled if slot.kind == "name"]
    if len(name_slots) == 1 and (name := scanner.take_first(r"(?<=\s)(?-i:[A-Z]\w+(?: [A-Z]\w+)*)")):
        values.filled[name_slots[0].name] = name[0]
    words = [word for word in split_words(scanner.rest) if not matches_pattern(word, "@grammar|@courtesies|@usual")]
    has_verb = bool(words) and (lexicon.is_action_word(words[0]) or (words[0],) == split_words(skill.wording or "")[:1])
    return values.unfilled if has_verb and all(map(lexicon.has, words)) else []


def _describe_missing_value(slot: SkillSlot) -> str:
    description = f"a value for “{slot.name}”"
    example = next(iter(slot.values), None)
    return f"{description} (such as {example})" if example else description
