"""Gives each choice on a site the best label that any of its uses had."""

from collections.abc import Iterable

from asusual.core.habits import ConstraintKind, SiteChoice, UrlSpelling, Via
from asusual.core.vocabulary.meanings import parse_sort_order
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.final_choices import ChoiceGroup, ObservedChoice
from asusual.memory.habits.choices.page_views import ChoiceId
from asusual.memory.urls.clarity import is_human_readable
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, SORT_KEY


class ChoiceCatalogue:
    def __init__(self, observations: Iterable[ObservedChoice]) -> None:
        self.latest_uses: dict[ChoiceId, ObservedChoice] = {}
        """The latest use of each value, preferring uses made through a recorded control."""
        self._controls: dict[ChoiceGroup, ControlUse] = {}
        self._joiners: dict[str, str] = {}
        for observed in observations:
            if (
                observed.control
                or observed.choice_id not in self.latest_uses
                or not self.latest_uses[observed.choice_id].control
            ):
                self.latest_uses[observed.choice_id] = observed
            if observed.control:
                self._controls[observed.group] = observed.control
            if observed.part and observed.part.joiner:
                self._joiners[observed.part.param] = observed.part.joiner

    def choice(self, choice_id: ChoiceId) -> SiteChoice:
        """Returns the choice with its label and all that is known about how to make it."""
        observed = self.latest_uses[choice_id]
        kind, key = self._kind_and_key(observed)
        op, value, via = observed.op, observed.value, Via()
        if observed.control:
            control = observed.control.without_count(observed.part.raw) if observed.part else observed.control
            via = control.to_via()
            if observed.part and control.is_typed:
                via.option = f"{value:.10g}" if isinstance(value, float) else str(value)
            elif observed.part and observed.part.key != SORT_DIRECTION_KEY:
                op, value = "eq", self._label(observed, control)
        if observed.menu_entry:
            via.option = observed.menu_entry.name
        if observed.view and observed.part:
            url_via = observed.view.parsed.via_for(observed.part)
            via.param, via.raw, via.spelling = url_via.param, url_via.raw, self._spelling(url_via)
        opaque = observed.part is not None and not observed.control and not is_human_readable(observed.part)
        return SiteChoice(kind=kind, key=key, op=op, value=value, via=via, opaque=opaque)

    def _label(self, observed: ObservedChoice, control: ControlUse) -> str:
        """Returns the control's label, plus the direction if one column header was used to sort both ways."""
        direction = parse_sort_order(str(observed.value)).direction if observed.group[0] == "sort" else None
        if direction is None or parse_sort_order(control.label).direction:
            return control.label
        sorts_both_ways = any(
            other is not observed
            and other.group == observed.group
            and other.control
            and other.control.label == control.label
            for other in self.latest_uses.values()
        )
        return f"{control.label} {direction}" if sorts_both_ways else control.label

    def _spelling(self, via: Via) -> UrlSpelling | None:
        if via.spelling and not via.spelling.joiner and via.spelling.place in ("query", "fragment"):
            via.spelling.joiner = self._joiners.get(via.param or "")
        return via.spelling

    def _kind_and_key(self, observed: ObservedChoice) -> tuple[ConstraintKind, str]:
        """Returns the choice's kind and key, taken from its control where that says more than the URL."""
        kind, key, _ = observed.group
        control = self._controls.get(observed.group)
        if control is None or observed.part is None or kind == "sort":
            return kind, key
        control_kind, control_key, _, _ = control.infer_choice()
        if control_kind == "sort":
            return "sort", SORT_KEY
        if (
            kind == "filter"
            and control_kind in ("mode", "location")
            and control.role != "tab"
            and not observed.part.is_category
        ):
            kind = control_kind
        is_informative = not control.has_generic_heading or control_key in ("from", "to")
        return kind, control_key if is_informative else key
