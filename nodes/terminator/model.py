"""Once a run is judged done, a model fills the caller's schema. It judges nothing."""

from asusual.core.execution import Judgement, Note, Situation
from asusual.core.roles import Terminator
from asusual.core.runs.usage import add_notice
from asusual.core.text.strings import truncate_line
from asusual.core.web.outline import render_outline
from asusual.core.web.sites import URL_IN_PROSE
from asusual.nodes.common.prompts.task import (
    MAX_NOTES_CHARS,
    format_constraint,
    format_task,
    page_focus_query,
    truncate_to_sentences,
)
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.errors import NoModelAnswer
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt


def merge_notes_by_page(situation: Situation) -> list[Note]:
    """One entry for each page that was noted, in order, and for the last page. A tool's result has no address."""
    page, merged = situation.page, dict[str, Note]()
    here = [] if page.is_broken or not page.url.startswith("http") else [Note(text="", url=page.url, title=page.title)]
    for note in (*situation.trail.notes, *here):
        from_tool = note.tool is not None or not note.url.startswith("http")
        first = merged.setdefault(note.title if from_tool else note.url, Note(text="", url="", title=note.title))
        first.text, first.url = f"{first.text} {note.text}".strip(), "" if from_tool else note.url
    return list(merged.values())


def remove_unseen_urls(text: str, situation: Situation) -> str:
    """Keeps an address only if the run opened it or the page shows it, as it may when the address is the answer."""
    page = situation.page
    known = {page.url, *(step.url for step in situation.trail.steps), *(e.href for e in page.elements)}
    return URL_IN_PROSE.sub(lambda url: url[0] if url[0] in known or url[0] in page.text else "(link removed)", text)


OUTPUT_PROMPT = load_prompt(__file__, "model.md")


class ModelTerminator:
    def __init__(self, chat: Chat, base: Terminator, *, page_chars: int) -> None:
        self._chat, self._base, self._page_chars = chat, base, page_chars

    async def judge(self, situation: Situation) -> Judgement:
        judgement, job = await self._base.judge(situation), situation.job
        if judgement.outcome != "done":
            return judgement
        judgement.answer = judgement.answer and remove_unseen_urls(judgement.answer, situation)
        if job.output_schema:
            prompt = join_lines(self._prompt(situation), f"Answer given: {judgement.answer}")
            try:
                judgement.output = await self._chat.ask_json(OUTPUT_PROMPT, prompt, job.output_schema)
            except NoModelAnswer as error:
                add_notice(f"The model gave no answer in the format that was asked for, because {error}.")
                return _as_model_failure(judgement, "I could not put the answer into the format that was asked for.")
        return judgement

    def _prompt(self, situation: Situation) -> str:
        sources = merge_notes_by_page(situation)
        job, page, room = situation.job, situation.page, 2 * MAX_NOTES_CHARS / max(len(sources), 1)
        noted = (
            f"{n}. {truncate_line(each.title, 80)}{' (the page below)' * (each.url == page.url)} "
            f"{truncate_to_sentences(each.text, room)}"
            for n, each in enumerate(sources, 1)
        )
        return join_lines(
            format_task(job, 1),
            format_section("Constraints", map(format_constraint, job.constraints)),
            format_section("Pages, with their notes", noted),
            render_outline(page, self._page_chars, focus=page_focus_query(situation)),
        )


def _as_model_failure(judgement: Judgement, reason: str) -> Judgement:
    failed = {"outcome": "give_up", "reason": reason, "stage": "termination", "cause": "model_failed"}
    return judgement.model_copy(update=failed)
