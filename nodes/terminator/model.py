"""Once a run is judged done, a model writes its report or fills the caller's schema. It judges nothing."""

from asusual.core.execution import Judgement, Note, Situation
from asusual.core.meter import notice
from asusual.core.outline import render_outline
from asusual.core.roles import Terminator
from asusual.nodes.common.prompt_sections import NOTES_ROOM, constraint_line, focus_of, task_lines, whole_sentences
from asusual.nodes.terminator.report import Report, in_markdown, shaped_passages, sources_of, without_foreign_links
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoAnswer
from asusual.tools.chat.prompting import clip, instructions, joined, section

REPORTING = instructions(__file__, "report.md")
SHAPING = instructions(__file__, "output.md")


class ModelTerminator:
    def __init__(self, chat: Chat, base: Terminator, *, page_chars: int) -> None:
        self._chat, self._base, self._page_chars = chat, base, page_chars

    async def judge(self, situation: Situation) -> Judgement:
        judgement, job = await self._base.judge(situation), situation.job
        if judgement.outcome != "done":
            return judgement
        judgement.answer = judgement.answer and without_foreign_links(judgement.answer, situation)
        sources = sources_of(situation)
        if job.intent.report:
            report = await self._chat.attempt(REPORTING, lambda share: self._prompt(situation, sources, share), Report)
            if not (report and (text := in_markdown(report, sources))):
                return _short_of(judgement, "I could not write a report from the pages that I read.")
            judgement.answer = text
            judgement.shaped |= shaped_passages(report, job.constraints)
        if job.output_schema:
            prompt = joined(self._prompt(situation, sources, 1), f"Answer given: {judgement.answer}")
            try:
                judgement.output = await self._chat.fill(SHAPING, prompt, job.output_schema)
            except NoAnswer as error:
                notice(f"The model gave no answer in the format that was asked for, because {error}.")
                return _short_of(judgement, "I could not put the answer into the format that was asked for.")
        return judgement

    def _prompt(self, situation: Situation, sources: list[Note], share: float) -> str:
        job, page, room = situation.job, situation.page, 2 * NOTES_ROOM * share / max(len(sources), 1)
        noted = (
            f"{n}. {clip(each.title, 80)}{' (the page below)' * (each.url == page.url)} "
            f"{whole_sentences(each.text, room)}"
            for n, each in enumerate(sources, 1)
        )
        return joined(
            task_lines(job, share),
            section("Constraints", map(constraint_line, job.constraints)),
            section("Pages, with their notes", noted),
            render_outline(page, round(self._page_chars * share), focus=focus_of(situation)),
        )


def _short_of(judgement: Judgement, reason: str) -> Judgement:
    failed = {"outcome": "give_up", "reason": reason, "stage": "termination", "cause": "model_failed"}
    return judgement.model_copy(update=failed)
