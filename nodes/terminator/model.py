"""Uses a model to fill the caller's output schema once a run is done. The judgement itself is the base terminator's."""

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

OUTPUT_PROMPT = load_prompt(__file__, "model.md")


def merge_notes_by_page(situation: Situation) -> list[Note]:
    """Returns one note for each page that has any, and for the current page. A tool's results have no URL."""
    page = situation.page
    notes = list(situation.trail.notes)
    if not page.is_broken and page.url.startswith("http"):
        notes.append(Note(text="", url=page.url, title=page.title))
    by_source: dict[str, Note] = {}
    for note in notes:
        from_tool = note.tool is not None or not note.url.startswith("http")
        merged = by_source.setdefault(note.title if from_tool else note.url, Note(text="", url="", title=note.title))
        merged.text = f"{merged.text} {note.text}".strip()
        merged.url = "" if from_tool else note.url
    return list(by_source.values())


def remove_unseen_urls(text: str, situation: Situation) -> str:
    """Removes each URL that the run did not open and the page does not show, as a model may have made it up."""
    page = situation.page
    known = {page.url, *(step.url for step in situation.trail.steps), *(e.href for e in page.elements)}
    return URL_IN_PROSE.sub(
        lambda match: match[0] if match[0] in known or match[0] in page.text else "(link removed)", text
    )


class ModelTerminator:
    def __init__(self, chat: Chat, base: Terminator, *, page_chars: int) -> None:
        self._chat, self._base, self._page_chars = chat, base, page_chars

    async def judge(self, situation: Situation) -> Judgement:
        judgement, job = await self._base.judge(situation), situation.job
        if judgement.outcome != "done":
            return judgement
        if judgement.answer:
            judgement.answer = remove_unseen_urls(judgement.answer, situation)
        if job.output_schema:
            prompt = join_lines(self._build_prompt(situation), f"Answer given: {judgement.answer}")
            try:
                judgement.output = await self._chat.ask_json(OUTPUT_PROMPT, prompt, job.output_schema)
            except NoModelAnswer as error:
                add_notice(f"The model gave no answer in the format that was asked for, because {error}.")
                return _as_model_failure(judgement, "I could not put the answer into the format that was asked for.")
        return judgement

    def _build_prompt(self, situation: Situation) -> str:
        notes = merge_notes_by_page(situation)
        job, page = situation.job, situation.page
        chars_per_note = 2 * MAX_NOTES_CHARS / max(len(notes), 1)
        note_lines = []
        for number, note in enumerate(notes, 1):
            marker = " (the page below)" if note.url == page.url else ""
            text = truncate_to_sentences(note.text, chars_per_note)
            note_lines.append(f"{number}. {truncate_line(note.title, 80)}{marker} {text}")
        return join_lines(
            format_task(job, 1),
            format_section("Constraints", map(format_constraint, job.constraints)),
            format_section("Pages, with their notes", note_lines),
            render_outline(page, self._page_chars, focus=page_focus_query(situation)),
        )


def _as_model_failure(judgement: Judgement, reason: str) -> Judgement:
    failed = {"outcome": "give_up", "reason": reason, "stage": "termination", "cause": "model_failed"}
    return judgement.model_copy(update=failed)
