"""A personalised web agent on LangGraph.

Start with `Agent`, which resolves and runs requests, and `Memory`, which holds one user's history and habits. The names
in `__all__` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asusual.agent import Agent, build_graph
    from asusual.core.constraints import (
        Constraint,
        Evidence,
        Intent,
        MemorySearch,
        Need,
        Question,
        Request,
        Resolution,
        Wanted,
    )
    from asusual.core.documents import Document, Inference, Passage, Quote
    from asusual.core.errors import (
        AsusualError,
        BrowserError,
        DocumentError,
        HistoryFileError,
        InputError,
        ModelError,
        SettingsError,
        StorageError,
    )
    from asusual.core.events import Event, ImportReport, ModelCost, Target
    from asusual.core.execution import (
        Change,
        Check,
        Clearance,
        Decision,
        Findings,
        Job,
        Judgement,
        Loop,
        Note,
        Plan,
        PlanStep,
        Situation,
        Step,
        Trail,
        Verdict,
    )
    from asusual.core.failures import Failure
    from asusual.core.feedback import Feedback
    from asusual.core.habits import Habit, ProfileEntry, Via
    from asusual.core.history import (
        Episode,
        EpisodeTrail,
        ExcludedSite,
        Exported,
        ForgetPreview,
        Forgotten,
        History,
        PastImport,
        ProfileChange,
    )
    from asusual.core.page import Action, Browser, Element, Expectation, Item, Page
    from asusual.core.report import Report
    from asusual.core.results import (
        Finished,
        Part,
        PlanEdit,
        Planned,
        Progress,
        Reply,
        Resolved,
        RunResult,
        Started,
        Stepped,
    )
    from asusual.core.roles import (
        Checker,
        Executor,
        Extractor,
        Guard,
        LoopDetector,
        Planner,
        Policy,
        Retriever,
        Terminator,
        Verifier,
    )
    from asusual.core.skills import Skill
    from asusual.user_memory import Memory

__all__ = [
    "Action",
    "Agent",
    "AsusualError",
    "Browser",
    "BrowserError",
    "Change",
    "Check",
    "Checker",
    "Clearance",
    "Constraint",
    "Decision",
    "Document",
    "DocumentError",
    "Element",
    "Episode",
    "EpisodeTrail",
    "Event",
    "Evidence",
    "ExcludedSite",
    "Executor",
    "Expectation",
    "Exported",
    "Extractor",
    "Failure",
    "Feedback",
    "Findings",
    "Finished",
    "ForgetPreview",
    "Forgotten",
    "Guard",
    "Habit",
    "History",
    "HistoryFileError",
    "ImportReport",
    "Inference",
    "InputError",
    "Intent",
    "Item",
    "Job",
    "Judgement",
    "Loop",
    "LoopDetector",
    "Memory",
    "MemorySearch",
    "ModelCost",
    "ModelError",
    "Need",
    "Note",
    "Page",
    "Part",
    "Passage",
    "PastImport",
    "Plan",
    "PlanEdit",
    "PlanStep",
    "Planned",
    "Planner",
    "Policy",
    "ProfileChange",
    "ProfileEntry",
    "Progress",
    "Question",
    "Quote",
    "Reply",
    "Report",
    "Request",
    "Resolution",
    "Resolved",
    "Retriever",
    "RunResult",
    "SettingsError",
    "Situation",
    "Skill",
    "Started",
    "Step",
    "Stepped",
    "StorageError",
    "Target",
    "Terminator",
    "Trail",
    "Verdict",
    "Verifier",
    "Via",
    "Wanted",
    "build_graph",
]

# A name's module is imported when the name is first used, so `import asusual` itself imports nothing.
_NAMES_BY_MODULE = {
    "asusual.agent": "Agent build_graph",
    "asusual.core.constraints": "Constraint Evidence Intent MemorySearch Need Question Request Resolution Wanted",
    "asusual.core.documents": "Document Inference Passage Quote",
    "asusual.core.errors": (
        "AsusualError BrowserError DocumentError HistoryFileError InputError ModelError SettingsError StorageError"
    ),
    "asusual.core.events": "Event ImportReport ModelCost Target",
    "asusual.core.execution": (
        "Change Check Clearance Decision Findings Job Judgement Loop Note Plan PlanStep Situation Step Trail Verdict"
    ),
    "asusual.core.failures": "Failure",
    "asusual.core.feedback": "Feedback",
    "asusual.core.habits": "Habit ProfileEntry Via",
    "asusual.core.history": (
        "Episode EpisodeTrail ExcludedSite Exported ForgetPreview Forgotten History PastImport ProfileChange"
    ),
    "asusual.core.page": "Action Browser Element Expectation Item Page",
    "asusual.core.report": "Report",
    "asusual.core.results": "Finished Part PlanEdit Planned Progress Reply Resolved RunResult Started Stepped",
    "asusual.core.roles": (
        "Checker Executor Extractor Guard LoopDetector Planner Policy Retriever Terminator Verifier"
    ),
    "asusual.core.skills": "Skill",
    "asusual.user_memory": "Memory",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
