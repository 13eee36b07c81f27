"""Runs each research request with the user's profile and without, and has the reports graded."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from asusual.agent import Agent
from asusual.core.errors import InputError
from asusual.core.execution import PlanStep
from asusual.core.results import RunResult
from asusual.core.settings import load_settings
from asusual.core.text.strings import truncate_line
from asusual.evals.isolation import isolated_storage
from asusual.evals.research.dataset import ResearchDataset, ResearchRequest, read_research_dataset
from asusual.evals.research.judge import grade_report
from asusual.evals.research.scholar_server import PaperCorpus, serve_corpus
from asusual.evals.research.scoring import (
    ResearchCondition,
    ResearchSummary,
    ResearchTrial,
    enabled_actions,
    score_profile,
    score_research_trial,
)
from asusual.nodes.research.sources import MAX_SOURCE_TITLE_CHARS
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoModelAnswer
from asusual.tools.chat.role_models import NO_MODEL, RoleModels

RESEARCH_CONDITIONS: tuple[ResearchCondition, ...] = get_args(ResearchCondition)


async def evaluate_research(
    folder: Path,
    *,
    conditions: Sequence[str] = (),
    only: Sequence[str] = (),
    workers: int = 2,
    out: Path | None = None,
    progress: Callable[[ResearchTrial], None] = lambda _: None,
) -> ResearchSummary:
    """Runs the suite in `folder`.

    Each trial and its report are written into `out` as it ends, and `summary.json` after each condition.
    """
    for name in conditions:
        if name not in RESEARCH_CONDITIONS:
            raise InputError(f"The research suite has no condition {name!r}. It has: {', '.join(RESEARCH_CONDITIONS)}.")
    data = read_research_dataset(folder, list(only))
    models = RoleModels(load_settings())
    judge = models.for_role("judge")
    if judge is None or models.for_role("writer", "extractor") is None:
        raise InputError("The research suite needs a model to write and to judge. Set ASUSUAL_MODEL.")
    out = out or Path("eval-results") / f"research-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)  # private, since the results quote the users' documents
    except OSError as error:
        raise InputError(f"The results cannot be written to {out}: {error.strerror}.") from None
    try:
        with serve_corpus(PaperCorpus(data.corpus)) as url:
            suite = _ResearchEval(data, url, judge, ResearchSummary(out=out), asyncio.Semaphore(workers), progress)
            for condition in RESEARCH_CONDITIONS:
                if condition in conditions or not conditions:
                    await suite.run(condition)
    finally:
        await models.aclose()
    return suite.summary


@dataclass
class _ResearchEval:
    data: ResearchDataset
    scholar_url: str
    judge: Chat
    summary: ResearchSummary
    worker_slots: asyncio.Semaphore
    progress: Callable[[ResearchTrial], None]
    personal: dict[str, list[str]] = field(default_factory=dict)
    """By request id, the personal actions that were ticked with the profile."""

    async def run(self, condition: ResearchCondition) -> None:
        """Runs every request. Under `no-profile` the user's documents are still sources: only the profile differs."""
        with TemporaryDirectory(prefix="asusual-research-") as home:
            # Use OpenAlex's API, because Semantic Scholar's client waits a second between requests.
            service = {"scholar": "openalex", "scholar_url": self.scholar_url, "scholar_api_key": "unused"}
            memory = {**isolated_storage(Path(home)), "access": "on_demand"}
            ingest_model = None if condition == "ours" else NO_MODEL
            async with Agent(**service, **memory, allowed_sites=[], ingest_model=ingest_model) as agent:
                await asyncio.gather(*(self._add_documents(agent, user, condition) for user in self.data.users))
                trials = await asyncio.gather(
                    *(self._run_trial(agent, request, condition) for request in self.data.requests)
                )
        self.summary.add(condition, trials)
        (self.summary.out / "summary.json").write_text(self.summary.model_dump_json(indent=2), encoding="utf-8")

    async def _add_documents(self, agent: Agent, user: str, condition: ResearchCondition) -> None:
        folder, memory = self.data.users[user], agent.memory(user)
        async with self.worker_slots:
            added = await asyncio.to_thread(memory.add_documents, [folder])
        if condition == "ours":
            profile = await asyncio.to_thread(memory.research_profile)
            self.summary.profile_entries[user] = len(profile)
            self.summary.profile_quotes[user] = await asyncio.to_thread(score_profile, profile, folder)
            self.summary.notices += added.examples
            if not profile:
                self.summary.notices.append(f"The documents of {user} gave no profile.")
            lines = "".join(f"{entry.model_dump_json()}\n" for entry in profile)
            (self.summary.out / f"{folder.name}.profile.jsonl").write_text(lines, encoding="utf-8")

    async def _run_trial(self, agent: Agent, request: ResearchRequest, condition: ResearchCondition) -> ResearchTrial:
        abstracts = {truncate_line(paper.title, MAX_SOURCE_TITLE_CHARS): paper.abstract for paper in self.data.corpus}
        async with self.worker_slots:
            result = await _run_request(agent, request)
            personal = self.personal.setdefault(request.id, enabled_actions(result, personal_only=True))
            actions = list(dict.fromkeys([*enabled_actions(result), *personal]))
            trial = ResearchTrial(id=request.id, condition=condition, result=result, actions=actions, personal=personal)
            try:
                if result.report:
                    trial.grades = await grade_report(self.judge, result.report, actions, abstracts)
            except NoModelAnswer as error:
                trial.unjudged = f"The judge gave no grades, because {error}."
        trial.scores = score_research_trial(trial, abstracts)
        await asyncio.to_thread(_save_trial, trial, self.summary.out)
        self.progress(trial)
        return trial


def _save_trial(trial: ResearchTrial, out: Path) -> None:
    path_stem = out / f"{trial.id}.{trial.condition}"
    if report := trial.result.report:
        report.files = [shutil.copyfile(path, f"{path_stem}{Path(path).suffix}") for path in report.files]
    Path(f"{path_stem}.json").write_text(trial.model_dump_json(indent=2), encoding="utf-8")


async def _run_request(agent: Agent, request: ResearchRequest) -> RunResult:
    """Runs a request as a user who skips any questions, keeps the default ticks and adds their own actions."""
    result = await agent.arun(request.request, request.user, review=True)
    if result.questions and result.questions[0].kind == "clarify":
        answers = dict.fromkeys((question.id for question in result.questions), "")
        result = await agent.aresume(result.run_id, {"answers": answers}, request.user)
    if result.plan and result.questions and result.intent and result.intent.report:
        result.plan.steps += [PlanStep(id=f"own-{number}", text=text) for number, text in enumerate(request.add, 1)]
        result = await agent.aresume(result.run_id, result.plan, request.user)
    if result.status == "needs_input":
        result = await agent.acancel(result.run_id, request.user)
        result.reason = "It was not taken for a research request, or it waited for an answer."
    return result
