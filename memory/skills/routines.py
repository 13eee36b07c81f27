"""A job that the trails show being done again and again, and the skill that it becomes."""

from dataclasses import dataclass

from asusual.core.skills import Skill, SkillSlot, SkillStep, skill_id
from asusual.core.text.matching import split_words
from asusual.core.text.templates import SLOT_PATTERN, fill_template, insert_slots, slot_placeholder
from asusual.memory.episodes.event_text import join_unique, url_words
from asusual.memory.skills.alignment import recent_majority
from asusual.memory.skills.page_visits import PageVisit

MAX_NAME_CHARS = 120


@dataclass
class Routine:
    identity: object
    """What stays the same when the user does it once more."""
    occurrences: list[PageVisit]
    """Newest first."""
    steps: list[SkillStep]
    slots: list[SkillSlot]
    support: int

    def to_skill(self, site: str, site_name: str) -> Skill:
        used = set(SLOT_PATTERN.findall(" ".join(step.model_dump_json() for step in self.steps)))
        self.slots = [each for each in self.slots if each.name in used]
        title = self._title().replace(site_name, "").strip(" |-–—·:") or site_name
        return Skill(
            id=skill_id(site, self.identity),
            site=site,
            name=self._name(title)[:MAX_NAME_CHARS],
            title=title,
            slots=self.slots,
            steps=self.steps,
            about=self._about(),
            support=self.support,
            evidence=[stay.event.id for stay in self.occurrences],
            last_seen=self.occurrences[0].event.time,
        )

    def _name(self, page: str) -> str:
        """The page, and what the user does on it."""
        defaults = {each.name: each.default for each in self.slots if each.default and each.kind != "date"}
        if any(step.changes for step in self.steps):
            last = max(at for at, step in enumerate(self.steps) if step.kind == "navigate" or not step.name)
            *filling, closing = self.steps[last + 1 :] or self.steps[-1:]
            done = join_unique(map(_step_label, [*filling, closing]), ", ")
            if filling and closing.kind == "click":
                done = f"{closing.name}: {join_unique(map(_step_label, filling), ', ')}"
            places = [slot_placeholder(each.name) for each in reversed(self.slots) if each.kind == "name"]
            places = [each for each in places if each not in done]
            return fill_template(f"{done} for {' in '.join(places)}" if places else done, defaults)
        chosen = [
            fill_template(_step_label(step), defaults) for step in self.steps if step.name and step.role != "button"
        ]
        return join_unique([page, *(chosen or defaults.values())], ", ")

    def _title(self) -> str:
        titles = [
            insert_slots(
                stay.title,
                {each.name: value for each in self.slots for value in _slot_values_in_title(stay.title, each)},
            )
            for stay in self.occurrences
        ]
        return recent_majority(titles) or titles[0]

    def _about(self) -> str:
        """The words that most doings have in their titles and addresses, on the page and on the way to it."""
        seen = []
        for stay in self.occurrences:
            way = [each for each in (stay, stay.previous, stay.previous and stay.previous.previous) if each]
            seen.append(
                {word for each in way for word in split_words(f"{each.title} {' '.join(url_words(each.final_url))}")}
            )
        values = {
            word for each in self.slots if each.kind == "name" for value in each.values for word in split_words(value)
        }
        common = [word for word in set().union(*seen) - values if 3 * sum(word in each for each in seen) > len(seen)]
        return " ".join(sorted(word for word in common if not word[0].isdigit()))


def _slot_values_in_title(title: str, named: SkillSlot) -> list[str]:
    found = [value for value in named.values if named.kind == "name" and value.casefold() in title.casefold()]
    return sorted(found, key=len)[-1:]


def _step_label(step: SkillStep) -> str:
    if step.kind == "select":
        return f"{step.name} {step.value}"
    return step.value or "" if step.kind == "type" else f"{'not ' * (step.kind == 'uncheck')}{step.name}"
