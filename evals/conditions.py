"""The conditions (variants of the agent) that a task can run under. `+` combines them, as in `top-k+no-skills`."""

from collections.abc import Iterable

from asusual.core.errors import InputError

OURS = "ours"
CONDITIONS = {
    OURS: "the agent as it is set up",
    "no-history": "an empty memory, and the site's address to start from",
    "whole-profile": "all of the user's gold preferences in place of retrieval",
    "oracle": "the gold intent and constraints in place of extraction",
    "pre-execution": "memory is read before the run only",
    "on-demand": "memory is also read when a page asks for something",
    "no-factual-memory": "no episodes or events",
    "no-preference-memory": "no habits, and no learned ways to set them",
    "no-skills": "no skill is replayed, and none is kept from a run",
    "no-verifier": "every action is taken to have worked",
    "no-loop-detector": "no loop is ever noticed",
    "faults": "the first action after the site opens is swallowed",
    "top-k": "Persona2Web's retriever",
    "adaptive-agent": "AdaptArena's retrieval over screenshots, which a plain extractor is shown",
    "reconstructed-profile": "one profile that a model writes from all the trails, and a plain extractor",
    "pacmem": "PACMem's memories, and a plain extractor",
    "plain-extractor": "the baselines' extractor in place of ours",
    "awm": "Agent Workflow Memory's workflows in place of skills",
    "reasoningbank": "ReasoningBank's lessons in place of skills",
    "browser-use": "browser-use's own Agent as the executor",
}
CONDITIONS_NEEDING_GOLD = {"whole-profile", "oracle"}
PLAIN_EXTRACTOR_CONDITIONS = {"adaptive-agent", "reconstructed-profile", "pacmem", "plain-extractor"}
# By condition, the roles that must have a model for it to run.
REQUIRED_MODEL_ROLES = {
    **dict.fromkeys(PLAIN_EXTRACTOR_CONDITIONS, ("extractor",)),
    "awm": ("extractor", "policy"),
    "reasoningbank": ("extractor", "policy"),
    "browser-use": ("policy",),
}
CONDITIONS_WITHOUT_SKILLS = {"no-skills", "awm", "reasoningbank"}
INDUCTION_USAGE_KEY = "induction"
"""The key in a run's `usage` for the model calls with which `awm` and `reasoningbank` write their advice."""
_ALIASES = {"none": "no-history", "before": "pre-execution", "reasoning-bank": "reasoningbank"}


def split_condition(condition: str) -> set[str]:
    return set(condition.split("+"))


def parse_conditions(conditions: Iterable[str] | str) -> list[str]:
    """Returns the conditions in canonical spelling and without duplicates, or `["ours"]` if there are none.

    For example, "none, Top_K+no-skills" gives `["no-history", "top-k+no-skills"]`.
    """
    texts = [conditions] if isinstance(conditions, str) else conditions
    names = [name for text in texts for name in text.split(",") if name.strip()]
    canonical = ["+".join(map(_canonical_name, name.split("+"))) for name in names]
    return list(dict.fromkeys(canonical)) or [OURS]


def _canonical_name(name: str) -> str:
    name = "-".join(name.lower().replace("_", " ").split())
    name = _ALIASES.get(name, name)
    if name not in CONDITIONS:
        raise InputError(f"There is no condition {name!r}. Choose from: {', '.join(CONDITIONS)}.")
    return name
