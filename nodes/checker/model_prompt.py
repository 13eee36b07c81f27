"""What the checker's model is shown: the checks, the steps as code recorded them, and the pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from asusual.core.execution import Check, Situation, Step
from asusual.core.outline import render_outline
from asusual.core.page import Page
from asusual.core.sites import site_of
from asusual.core.task import ITEM, REQUEST, implied_constraints
from asusual.nodes.common.prompt_sections import (
    LONGEST_TEXT,
    constraint_line,
    focus_of,
    note_lines,
    step_line,
    task_lines,
)
from asusual.nodes.common.trails import trail_lines
from asusual.tools.chat.prompting import clip, joined, section

MOST_EARLIER_PAGES = 4
CHOICE_WORTH = 150  # a choice from a list counts as much as a note of this many characters
REFERENCE_WORTH = 10 * LONGEST_TEXT  # more than any other page can gather, so it is always shown
_MENUS = ("nav", "header", "footer")
EARLIER_PAGES_SHARE = 0.75  # of the setting `page_chars`, for all of them together
STEPS_ROOM = 9_000
TRAILS_ROOM = 2_000


def checker_prompt(
    situation: Situation, checks: dict[str, Check], asked: list[str], page_chars: int, share: float
) -> str:
    job, trail, action = situation.job, situation.trail, situation.action
    constraints = [*job.constraints, *implied_constraints(job.intent)]
    settled = [(c, checks[c.id]) for c in constraints if c.id not in asked and c.kind != "site"]

    def marked(status: str) -> Iterator[str]:
        return (constraint_line(c, clip(check.seen, 140)) for c, check in settled if check.status == status)

    earlier, focus = _earlier_pages(situation), f"{focus_of(situation)} {trail.answer or ''}"
    size = page_chars * share * EARLIER_PAGES_SHARE / max(len(earlier), 3)
    return joined(
        task_lines(job, share),
        section("To judge", [*(constraint_line(c) for c in constraints if c.id in asked), *_whole(asked)]),
        section("Confirmed", marked("met")),
        section("Found not to hold", marked("unmet")),
        section("For later", marked("unverified")),
        section(
            "How the user has done such tasks", trail_lines(job.trails, job.request.now, round(TRAILS_ROOM * share))
        ),
        section("Steps", _step_lines(trail.steps, STEPS_ROOM * share)),
        action and f"About to: {clip(action.describe(), 200)}{f' in {clip(action.row, 120)}' if action.row else ''}",
        section("Results of the host's tools", note_lines([n for n in trail.notes if n.tool], share)),
        section("The agent's notes", note_lines([n for n in trail.notes if not n.tool], share)),
        trail.answer and f"The agent's answer: {clip(trail.answer, LONGEST_TEXT)}",
        *(f"An earlier page:\n{_outline(_content(page), size, f'{words} {focus}')}" for page, words in earlier),
        f"The page now:\n{_outline(situation.page, page_chars * share, focus)}",
    )


def _whole(asked: list[str]) -> list[str]:
    return [id for id in (ITEM, REQUEST) if id in asked]


def _earlier_pages(situation: Situation) -> list[tuple[Page, str]]:
    """The lists that were chosen from and the pages that were noted, each with the words to look for in it."""
    steps, job = situation.trail.steps, situation.job
    pages = situation.earlier[-len(steps) :] if steps else []
    first = len(steps) - len(pages)  # `pages[n - first]` is the page after n steps
    worth, words = Counter[int](), defaultdict[int, str](str)
    is_ranked = job.intent.goal != "other" or any(each.kind == "sort" for each in job.constraints)
    for at, step in enumerate(steps[first:]):
        is_change = step.changes_state or step.writes or step.stored
        if (step.item and step.url != step.url_before and is_ranked) or (is_change and step.action.row):
            worth[at] += CHOICE_WORTH
            words[at] += f" {step.item.title if step.item else step.action.row}"
    for note in situation.trail.notes:
        if note.after_step is not None and first <= note.after_step < len(steps):
            worth[note.after_step - first] += len(note.text)
            words[note.after_step - first] += f" {note.text}"
    for reference in job.intent.references:
        # The page itself, or else the last one seen on its site, where a search for it ended.
        seen = [at for at, page in enumerate(pages) if site_of(page.url) == site_of(reference.url)]
        for at in {*seen[-1:], *(at for at in seen if reference.evidence and pages[at].url == reference.url)}:
            worth[at] += REFERENCE_WORTH
            words[at] += f" {reference.what} {situation.page.heading}"
    # Of several sights of one page, the one that most rests on is shown.
    best: dict[tuple[str, str, bool], int] = {}
    for at, _ in worth.most_common():
        best.setdefault((pages[at].url, pages[at].heading, pages[at].has_dialog), at)
    return [(pages[at], words[at]) for at in sorted(list(best.values())[:MOST_EARLIER_PAGES])]


def _outline(page: Page, size: float, focus: str) -> str:
    """With what a dialog covers, which is evidence too, and with no offer of parts that the checker cannot ask for."""
    if any(line.covered for line in page.outline):
        lines = [line.model_copy(update={"covered": False}) for line in page.outline]
        elements = [each.model_copy(update={"covered": False}) for each in page.elements]
        page = page.model_copy(update={"outline": lines, "elements": elements})
    return render_outline(page, round(size), focus=focus).rpartition("</page>")[0] + "</page>"


def _content(page: Page) -> Page:
    """An earlier page without the site's menus, which the last page shows."""
    return page.model_copy(update={"outline": [line for line in page.outline if line.region not in _MENUS]})


def _step_lines(steps: list[Step], room: float) -> list[str]:
    """If all the details do not fit, those of the steps that changed the site, and the latest, are kept."""
    details: dict[int, list[str]] = {}
    for step in sorted(steps, key=lambda each: (not (each.changes_state or each.writes or each.stored), -each.number)):
        lines = [f"   {line}" for line in _details(step)]
        if (size := sum(map(len, lines))) <= room:
            details[step.number], room = lines, room - size
    return [line for step in steps for line in (step_line(step), *details.get(step.number, []))]


def _details(step: Step) -> Iterator[str]:
    if sent := sent_line(step):
        yield f"sent {sent}"
    if step.writes:
        yield "the site answered " + ", ".join(dict.fromkeys(str(each.status or "nothing") for each in step.writes))
    elif step.stored:
        yield "the page saved to the browser's storage"
    # What a field holds after typing is in the step's own line, and an opened menu shows nothing that lasts.
    is_change = step.changes_state or step.writes or step.stored
    most = None if is_change else 0 if step.action.kind in ("type", "navigate", "scroll") else 2
    yield from (f"+ {clip(line, 240)}" for line in step.appeared[:most])
    yield from (f"- {clip(line, 160)}" for line in (step.vanished[:3] if most != 0 else []))


def sent_line(step: Step) -> str:
    """What its form held, if the step sent it."""
    was_sent = step.writes or step.stored or step.url != step.url_before
    fields = "; ".join(f"{name}: {clip(value, 400)}" for name, value in step.entered.items())
    return fields if was_sent and step.verdict.outcome in ("worked", "wrong_effect") else ""
