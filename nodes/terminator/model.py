"""Once a run is judged done, a model fills the caller's schema. It judges nothing."""

from asusual.core.execution import Judgement, Situation
from asusual.core.meter import notice
from asusual.core.outline import render_outline
from asusual.core.roles import Terminator
from asusual.nodes.common.prompt_sections import NOTES_ROOM, constraint_line, focus_of, task_lines, whole_sentences
from asusual.nodes.terminator.sources import sources_of, without_foreign_links
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoAnswer
from asusual.tools.chat.prompting import clip, instructions, joined, section

SHAPING = instructions(__file__, "output.md")


class ModelTerminator:
    def __init__(self, chat: Chat, base: Terminator, *, page_chars: int) -> None:
        self._chat, self._base, self._page_chars = chat, base, page_chars

    async def judge(self, situation: Situation) -> Judgement:
        judgement, job = await self._base.judge(situation), situation.job
        if judgement.outcome != "done":
            return judgement
        judgement.answer = judgement.answer and without_foreign_links(judgement.answer, situation)
        if job.output_schema:
            prompt = joined(self._prompt(situation), f"Answer given: {judgement.answer}")
            try:
                judgement.output = await self._chat.fill(SHAPING, prompt, job.output_schema)
            except NoAnswer as error:
                notice(f"The model gave no answer in the format that was asked for, because {error}.")
                return _short_of(judgement, "I could not put the answer into the format that was asked for.")
        return judgement

    def _prompt(self, situation: Situation) -> str:
        sources = sources_of(situation)
        job, page, room = situation.job, situation.page, 2 * NOTES_ROOM / max(len(sources), 1)
        noted = (
            f"{n}. {clip(each.title, 80)}{' (the page below)' * (each.url == page.url)} "
            f"{whole_sentences(each.text, room)}"
            for n, each in enumerate(sources, 1)
        )
        return joined(
            task_lines(job, 1),
            section("Constraints", map(constraint_line, job.constraints)),
            section("Pages, with their notes", noted),
            render_outline(page, self._page_chars, focus=focus_of(situation)),
        )


def _short_of(judgement: Judgement, reason: str) -> Judgement:
    failed = {"outcome": "give_up", "reason": reason, "stage": "termination", "cause": "model_failed"}
    return judgement.model_copy(update=failed)
