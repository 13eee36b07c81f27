"""Proves what is structural, with no model."""

from asusual.core.execution import Check, Situation
from asusual.nodes.checks.witness import witness


class RuleChecker:
    async def check(self, situation: Situation) -> list[Check]:
        return witness(situation, situation.quotes)
