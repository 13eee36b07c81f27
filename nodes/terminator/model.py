"""A model judges the intent and words the answer. Whether a constraint holds stays with the code."""

import asyncio
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from asusual.core.execution import Judgement, Note, Situation, StepResult
from asusual.core.meter import notice
from asusual.core.roles import Terminator
from asusual.nodes.checks.witness import witness
from asusual.nodes.common.prompt_sections import constraint_lines, focus_of, step_lines, task_lines
from asusual.nodes.policy.model_page import PageView
from asusual.nodes.policy.model_reply import Quote
from asusual.nodes.terminator.model_report import (
    Report,
    cited,
    in_markdown,
    shaped_passages,
    sources_of,
    without_foreign_links,
)
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoAnswer
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "model.md")
REPORTING = instructions(__file__, "model_report.md")
SHAPING = instructions(__file__, "model_output.md")
PAGE_ROOM = 2_800  # characters
NOTES_ROOM = 6_000
WRITING = 3  # times as much of the page and the notes, when they are what a report or an output is made of


class Ruling(BaseModel):
    quotes: list[Quote] = Field(default_factory=list, max_length=8)
    outcome: Literal["done", "go_on", "give_up"]
    reason: str = Field(default="", max_length=300)
    answer: str = Field(default="", max_length=1_200)
    sources: list[int] = Field(default_factory=list, max_length=6)


class ModelTerminator:
    def __init__(self, chat: Chat, base: Terminator) -> None:
        self._chat, self._base = chat, base

    async def judge(self, situation: Situation) -> Judgement:
        judgement = await self._base.judge(situation)
        job = situation.job
        if judgement.stage == "environment":
            return judgement
        focus = f"{focus_of(situation)} {situation.trail.answer or ''}"
        view = await asyncio.to_thread(PageView, situation.page, focus, with_controls=False)
        sources = sources_of(situation)

        def write(share: float) -> str:
            return _prompt(situation, judgement, view, sources, share)

        if not _is_plain(situation, judgement):
            ruling = await self._chat.attempt(SYSTEM, write, Ruling, image=situation.page.screenshot)
            if ruling:
                judgement = await self._weighed(ruling, situation, sources)
        if job.intent.report and judgement.outcome == "done":
            report = await self._chat.attempt(REPORTING, lambda share: write(share * WRITING), Report)
            if report and (text := in_markdown(report, sources)):
                judgement.answer, judgement.shaped = text, shaped_passages(report, job.constraints)
            else:
                judgement = _short_of(judgement, "No report could be written from the pages that were read.")
        if job.output_schema and judgement.outcome == "done":
            judgement = await self._shaped(judgement, write, job.output_schema)
        return judgement

    async def _weighed(self, ruling: Ruling, situation: Situation, sources: list[Note]) -> Judgement:
        """`done` needs both the model's word and the rules', with the model's quotes confirmed on the page."""
        job, trail = situation.job, situation.trail
        answer = without_foreign_links(ruling.answer.strip(), situation) or trail.answer
        checks = witness(situation, {quote.id: quote.words for quote in ruling.quotes})
        proven = trail.model_copy(update={"checks": checks, "answer": answer})
        if ruling.outcome == "done" and situation.step is None:
            proven.results = [_forgiven(result, situation) for result in trail.results]
        judgement = await self._base.judge(situation.model_copy(update={"trail": proven}))
        if ruling.outcome == "done" and judgement.outcome == "done":
            pages = [page.url for page in cited(ruling.sources, sources) if page.url]
            if job.intent.goal == "other" and job.intent.question and answer:
                judgement.answer = f"{answer}\nSource: {' '.join(pages or [situation.page.url])}"
            return judgement
        judgement.answer = trail.answer
        if ruling.outcome == "done":
            return judgement
        reasons = dict.fromkeys(filter(None, [judgement.reason, ruling.reason]))
        reason = " ".join(reasons) or "The request was not fulfilled."
        stopped = trail.loop is not None and trail.loop.recovery == "stop"
        # What was done to the wrong item stays done; another plan would only add to it.
        deeds = {each.id for each in job.constraints if each.kind == "terminal_action"}
        spent = any(check.constraint_id in deeds and check.status == "met" for check in checks)
        again = ruling.outcome == "go_on" and not stopped and not (spent and job.intent.goal != "other")
        changes = "; ".join(step.action.describe() for step in trail.steps if step.changes_state)
        if again and changes:
            reason += f" Already done: {changes}."
        outcome = "go_on" if again else "give_up"
        return judgement.model_copy(update={"outcome": outcome, "reason": reason, "stage": judgement.stage or "action"})

    async def _shaped(
        self, judgement: Judgement, write: Callable[[float], str], schema: dict[str, object]
    ) -> Judgement:
        try:
            prompt = joined(write(WRITING), f"Answer given: {judgement.answer}")
            return judgement.model_copy(update={"output": await self._chat.fill(SHAPING, prompt, schema)})
        except NoAnswer as error:
            notice(f"The terminator's model did not fill output_schema, because {error}.")
            return _short_of(judgement, "The answer could not be put into the shape of output_schema.")


def _is_plain(situation: Situation, judgement: Judgement) -> bool:
    """A list or a page that the rules reached alone, with every constraint seen to hold, leaves nothing to judge."""
    intent, trail = situation.job.intent, situation.trail
    shown = intent.goal == "revisit" or (intent.goal == "list" and bool(situation.page.items))
    unaided = trail.findings.takeover is None and not intent.question
    return judgement.outcome == "done" and shown and unaided and all(c.status == "met" for c in judgement.checks)


def _forgiven(result: StepResult, situation: Situation) -> StepResult:
    """A last step that was given up for want of proof stands or falls with its constraints' checks."""
    step = next((step for step in situation.job.plan.steps if step.id == result.plan_step), None)
    return result.model_copy(update={"done": True}) if step and step.kind in ("refine", "act") else result


def _short_of(judgement: Judgement, reason: str) -> Judgement:
    return judgement.model_copy(update={"outcome": "give_up", "reason": reason, "stage": "termination"})


def _prompt(situation: Situation, judgement: Judgement, view: PageView, sources: list[Note], share: float) -> str:
    job, trail, here = situation.job, situation.trail, situation.page.url
    # A free task may open several results, and choose none.
    picked = trail.findings.picked if job.intent.goal != "other" else None
    each = round(NOTES_ROOM * share / max(len(sources), 1))
    noted = (
        f"{n}. {clip(source.title, 80)}{' (the page below)' * (source.url == here)} {clip(source.text, each)}".strip()
        for n, source in enumerate(sources, 1)
    )
    return joined(
        task_lines(job, min(share, 1)),
        section("Constraints", constraint_lines(job, judgement.checks)),
        section("Steps", step_lines(trail, min(share, 1))),
        picked and f"Result chosen: {clip(picked.title, 120)}",
        judgement.reason and f"Shortfall so far: {clip(judgement.reason, 400)}",
        trail.answer and f"Draft answer: {clip(trail.answer, 900)}",
        section("Pages, with their notes", noted),
        view.part(1, PAGE_ROOM * share),
    )
