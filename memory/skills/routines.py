"""A task that the user repeats, and its conversion to a named skill."""

from collections import Counter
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
    """What stays the same as occurrences are added. The skill's id is derived from it."""
    occurrences: list[PageVisit]
    """Newest first."""
    steps: list[SkillStep]
    slots: list[SkillSlot]
    support: int

    def to_skill(self, site: str, site_name: str) -> Skill:
        used = set(SLOT_PATTERN.findall(" ".join(step.model_dump_json() for step in self.steps)))
        self.slots = [slot for slot in self.slots if slot.name in used]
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
            evidence=[visit.event.id for visit in self.occurrences],
            last_seen=self.occurrences[0].event.time,
        )

    def _name(self, page: str) -> str:
        """Returns a name that says what is filled in and submitted or, for a view, the page and its choices."""
        defaults = {slot.name: slot.default for slot in self.slots if slot.default and slot.kind != "date"}
        if any(step.changes for step in self.steps):
            last = max(index for index, step in enumerate(self.steps) if step.kind == "navigate" or not step.name)
            *field_steps, last_step = self.steps[last + 1 :] or self.steps[-1:]
            summary = join_unique(map(_step_label, [*field_steps, last_step]), ", ")
            if field_steps and last_step.kind == "click":
                summary = f"{last_step.name}: {join_unique(map(_step_label, field_steps), ', ')}"
            places = [slot_placeholder(slot.name) for slot in reversed(self.slots) if slot.kind == "name"]
            places = [place for place in places if place not in summary]
            return fill_template(f"{summary} for {' in '.join(places)}" if places else summary, defaults)
        chosen = [
            fill_template(_step_label(step), defaults) for step in self.steps if step.name and step.role != "button"
        ]
        return join_unique([page, *(chosen or defaults.values())], ", ")

    def _title(self) -> str:
        """Returns the page's usual title, with slots in place of names."""
        titles = [
            insert_slots(
                visit.title,
                {slot.name: value for slot in self.slots for value in _slot_values_in_title(visit.title, slot)},
            )
            for visit in self.occurrences
        ]
        return recent_majority(titles) or titles[0]

    def _about(self) -> str:
        """Returns the words that over a third of the occurrences have in their pages' titles and URLs."""
        seen = [_words_on_the_way(visit) for visit in self.occurrences]
        values = {
            word for slot in self.slots if slot.kind == "name" for value in slot.values for word in split_words(value)
        }
        counts = Counter(word for words in seen for word in words - values)
        common = [word for word, count in counts.items() if 3 * count > len(seen)]
        return " ".join(sorted(word for word in common if not word[0].isdigit()))


def _words_on_the_way(visit: PageVisit) -> set[str]:
    """Returns the words in the titles and URLs of a visit and the two before it."""
    pages = [page for page in (visit, visit.previous, visit.previous and visit.previous.previous) if page]
    return {word for page in pages for word in split_words(f"{page.title} {' '.join(url_words(page.final_url))}")}


def _slot_values_in_title(title: str, slot: SkillSlot) -> list[str]:
    """Returns the longest of a name slot's values that the title contains, as a list of at most one."""
    values = [value for value in slot.values if slot.kind == "name" and value.casefold() in title.casefold()]
    return sorted(values, key=len)[-1:]


def _step_label(step: SkillStep) -> str:
    if step.kind == "select":
        return f"{step.name} {step.value}"
    if step.kind == "type":
        return step.value or ""
    return f"not {step.name}" if step.kind == "uncheck" else f"{step.name}"
