"""Gives every choice of a site the best name that any of its uses had."""

from collections.abc import Iterable

from asusual.core.habits import Choice, Kind, Spelling, Via
from asusual.core.meanings import sort_meaning
from asusual.memory.habits.controls import Control
from asusual.memory.habits.outcomes import Pick, Slot
from asusual.memory.habits.steps import Token
from asusual.memory.urls.clarity import is_readable
from asusual.memory.urls.names import DIRECTION, SORT


class Labels:
    def __init__(self, picks: Iterable[Pick]) -> None:
        self.best: dict[Token, Pick] = {}
        """For each value its latest use, by a control if one was ever recorded."""
        self._controls: dict[Slot, Control] = {}
        self._joiners: dict[str, str] = {}
        for pick in picks:
            if pick.control or pick.token not in self.best or not self.best[pick.token].control:
                self.best[pick.token] = pick
            if pick.control:
                self._controls[pick.slot] = pick.control
            if pick.part and pick.part.joiner:
                self._joiners[pick.part.param] = pick.part.joiner

    def choice(self, token: Token) -> Choice:
        pick = self.best[token]
        kind, key = self._kind_and_key(pick)
        op, value, via = pick.op, pick.value, Via()
        if pick.control:
            control = pick.control.without_count(pick.part.raw) if pick.part else pick.control
            via = control.via()
            if pick.part and control.typed:
                via.option = f"{value:.10g}" if isinstance(value, float) else str(value)
            elif pick.part and pick.part.key != DIRECTION:
                op, value = "eq", self._label(pick, control)
        if pick.then:
            via.option = pick.then.name
        if pick.step and pick.part:
            written = pick.step.parsed.via(pick.part)
            via.param, via.raw, via.spelling = written.param, written.raw, self._spelling(written)
        opaque = pick.part is not None and not pick.control and not is_readable(pick.part)
        return Choice(kind=kind, key=key, op=op, value=value, via=via, opaque=opaque)

    def _label(self, pick: Pick, control: Control) -> str:
        """One header sorts both ways, so its name alone would not tell the two apart."""
        direction = sort_meaning(str(pick.value)).direction if pick.slot[0] == "sort" else None
        if direction is None or sort_meaning(control.label).direction:
            return control.label
        twin = any(
            other is not pick and other.slot == pick.slot and other.control and other.control.label == control.label
            for other in self.best.values()
        )
        return f"{control.label} {direction}" if twin else control.label

    def _spelling(self, via: Via) -> Spelling | None:
        if via.spelling and not via.spelling.joiner and via.spelling.place in ("query", "fragment"):
            via.spelling.joiner = self._joiners.get(via.param or "")
        return via.spelling

    def _kind_and_key(self, pick: Pick) -> tuple[Kind, str]:
        """The control says what an opaque parameter is, where it says more than the URL."""
        kind, key, _ = pick.slot
        control = self._controls.get(pick.slot)
        if control is None or pick.part is None or kind == "sort":
            return kind, key
        said_kind, said_key, _, _ = control.meaning()
        if said_kind == "sort":
            return "sort", SORT
        if kind == "filter" and said_kind in ("mode", "location") and control.role != "tab" and not pick.part.browsed:
            kind = said_kind
        telling = not control.generic or said_key in ("from", "to")
        return kind, said_key if telling else key
