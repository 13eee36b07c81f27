"""The guard: decides whether an action may run, needs the user's approval, or is denied.

`risk_words` reads a risk from a label or a URL. `action_risk` refines it by the control's surroundings, with the
predicates in `controls`. `rules` turns it into a ruling.
"""

from asusual.nodes.guard.rules import RuleGuard

__all__ = ["RuleGuard"]
