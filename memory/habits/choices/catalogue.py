"""Gives every choice of a site the best name that any of its uses had."""

from collections.abc import Iterable

from asusual.core.habits import ConstraintKind, SiteChoice, UrlSpelling, Via
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.final_choices import ChoiceGroup, ObservedChoice
from asusual.memory.habits.choices.page_views import ChoiceId
from asusual.memory.urls.clarity import is_human_readable
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY


class ChoiceCatalogue:
    def __init__(self, picks: Iterable[ObservedChoice]) -> None:
        self.latest_uses: dict[ChoiceId, ObservedChoice] = {}
        """For each value its latest use, by a control if one was ever recorded."""
        self._controls: dict[ChoiceGroup, ControlUse] = {}
        self._joiners: dict[str, str] = {}
        for pick in picks:
            if pick.control or pick.choice_id not in self.latest_uses or not self.latest_uses[pick.choice_id].control:
                self.latest_uses[pick.choice_id] = pick
            if pick.control:
                self._controls[pick.group] = pick.control
            if pick.part and pick.part.joiner:
                self._joiners[pick.part.param] = pick.part.joiner

    def choice(self, token: ChoiceId) -> SiteChoice:
        pick = self.latest_uses[token]
        kind, key = self._kind_and_key(pick)
        op, value, via = pick.op, pick.value, Via()
        if pick.control:
            control = pick.control.without_count(pick.part.raw) if pick.part else pick.control
            via = control.to_via()
            if pick.part and control.is_typed:
                via.option = f"{value:.10g}" if isinstance(value, float) else str(value)
            elif pick.part and pick.part.key != SORT_DIRECTION_KEY:
                op, value = "eq", self._label(pick, control)
        if pick.menu_entry:
            via.option = pick.menu_entry.name
        if pick.view and pick.part:
            written = pick.view.parsed.via_for(pick.part)
            via.param, via.raw, via.spelling = written.param, written.raw, self._spelling(written)
        opaque = pick.part is not None and not pick.control and not is_human_readable(pick.part)
        return SiteChoice(kind=kind, key=key, op=op, value=value, via=via, opaque=opaque)

    def _label(self, pick: ObservedChoice, control: ControlUse) -> str:
        """One header sorts both ways, so its name alone would not tell the two apart."""
        direction = parse_sort_order(str(pick.value)).direction if pick.group[0] == "sort" else None
        if direction is None or parse_sort_order(control.label).direction:
            return control.label
        twin = any(
            other is not pick and other.group == pick.group and other.control and other.control.label == control.label
            for other in self.latest_uses.values()
        )
        return f"{control.label} {direction}" if twin else control.label

    def _spelling(self, via: Via) -> UrlSpelling | None:
        if via.spelling and not via.spelling.joiner and via.spelling.place in ("query", "fragment"):
            via.spelling.joiner = self._joiners.get(via.param or "")
        return via.spelling

    def _kind_and_key(self, pick: ObservedChoice) -> tuple[ConstraintKind, str]:
        """The control says what an opaque parameter is, where it says more than the URL."""
        kind, key, _ = pick.group
        control = self._controls.get(pick.group)
        if control is None or pick.part is None or kind == "sort":
            return kind, key
        said_kind, said_key, _, _ = control.infer_choice()
        if said_kind == "sort":
            return "sort", SORT_KEY
        if (
            kind == "filter"
            and said_kind in ("mode", "location")
            and control.role != "tab"
            and not pick.part.is_category
        ):
            kind = said_kind
        telling = not control.has_generic_heading or said_key in ("from", "to")
        return kind, said_key if telling else key
