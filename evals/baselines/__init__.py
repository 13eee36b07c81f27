"""Published designs as roles that can replace ours. `docs/evals.md` says how each differs from its paper."""

from asusual.evals.baselines.adaptive_agent import TrailPrefixes
from asusual.evals.baselines.awm import AWM
from asusual.evals.baselines.browser_use_agent import BrowserUseAgent
from asusual.evals.baselines.pacmem import PACMem
from asusual.evals.baselines.plain_extractor import PlainExtractor
from asusual.evals.baselines.reasoningbank import ReasoningBank
from asusual.evals.baselines.reconstructed_profile import ReconstructedProfile
from asusual.evals.baselines.top_k import TopKEvents

__all__ = [
    "AWM",
    "BrowserUseAgent",
    "PACMem",
    "PlainExtractor",
    "ReasoningBank",
    "ReconstructedProfile",
    "TopKEvents",
    "TrailPrefixes",
]
