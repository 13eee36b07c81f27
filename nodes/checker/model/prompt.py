"""What the checker's model is shown: the checks, the steps as code recorded them, and the pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Page
from asusual.core.runs.task_checks import ITEM_CHECK_ID, REQUEST_CHECK_ID, implied_constraints
from asusual.core.text.strings import truncate_line
from asusual.core.web.aria import NAVIGATION_REGIONS
from asusual.core.web.outline import render_outline
from asusual.core.web.sites import site_of
from asusual.nodes.common.prompts.task import (
    MAX_REPLY_STRING_CHARS,
    format_constraint,
    format_notes,
    format_step,
    format_task,
    page_focus_query,
)
from asusual.nodes.common.prompts.trails import format_trails
from asusual.tools.chat.prompting import format_section, join_lines

MAX_EARLIER_PAGES = 4
CHOICE_WEIGHT = 150  # a choice from a list counts as much as a note of this many characters
REFERENCE_WEIGHT = 10 * MAX_REPLY_STRING_CHARS  # more than any other page can gather, so it is always shown
EARLIER_PAGES_SHARE = 0.75  # of the setting `page_chars`, for all of them together
MAX_STEPS_CHARS = 9_000
MAX_TRAILS_CHARS = 2_000


def build_checker_prompt(
    situation: Situation, checks: dict[str, Check], asked: list[str], page_chars: int, share: float
) -> str:
    job, trail, action = situation.job, situation.trail, situation.action
    constraints = [*job.constraints, *implied_constraints(job.intent)]
    settled = [(c, checks[c.id]) for c in constraints if c.id not in asked and c.kind != "site"]

    def marked(status: str) -> Iterator[str]:
        return (format_constraint(c, truncate_line(check.seen, 140)) for c, check in settled if check.status == status)

    earlier, focus = _select_earlier_pages(situation), f"{page_focus_query(situation)} {trail.answer or ''}"
    size = page_chars * share * EARLIER_PAGES_SHARE / max(len(earlier), 3)
    return join_lines(
        format_task(job, share),
        format_section(
            "To judge", [*(format_constraint(c) for c in constraints if c.id in asked), *_task_level_ids(asked)]
        ),
        format_section("Confirmed", marked("met")),
        format_section("Found not to hold", marked("unmet")),
        format_section("For later", marked("unverified")),
        format_section(
            "How the user has done such tasks",
            format_trails(job.trails, job.request.now, round(MAX_TRAILS_CHARS * share)),
        ),
        format_section("Steps", _step_lines(trail.steps, MAX_STEPS_CHARS * share)),
        action
        and f"About to: {truncate_line(action.describe(), 200)}{f' in {truncate_line(action.row, 120)}' if action.row else ''}",
        format_section("Results of the host's tools", format_notes([n for n in trail.notes if n.tool], share)),
        format_section("The agent's notes", format_notes([n for n in trail.notes if not n.tool], share)),
        trail.answer and f"The agent's answer: {truncate_line(trail.answer, MAX_REPLY_STRING_CHARS)}",
        *(
            f"An earlier page:\n{_render_full_outline(_without_navigation(page), size, f'{words} {focus}')}"
            for page, words in earlier
        ),
        f"The page now:\n{_render_full_outline(situation.page, page_chars * share, focus)}",
    )


def _task_level_ids(asked: list[str]) -> list[str]:
    return [id for id in (ITEM_CHECK_ID, REQUEST_CHECK_ID) if id in asked]


def _select_earlier_pages(situation: Situation) -> list[tuple[Page, str]]:
    """The lists that were chosen from and the pages that were noted, each with the words to look for in it."""
    steps, job = situation.trail.steps, situation.job
    pages = situation.earlier[-len(steps) :] if steps else []
    first = len(steps) - len(pages)  # `pages[n - first]` is the page after n steps
    worth, words = Counter[int](), defaultdict[int, str](str)
    is_ranked = job.intent.goal != "other" or any(each.kind == "sort" for each in job.constraints)
    for at, step in enumerate(steps[first:]):
        is_change = step.changes_state or step.writes or step.stored
        if (step.item and step.url != step.url_before and is_ranked) or (is_change and step.action.row):
            worth[at] += CHOICE_WEIGHT
            words[at] += f" {step.item.title if step.item else step.action.row}"
    for note in situation.trail.notes:
        if note.after_step is not None and first <= note.after_step < len(steps):
            worth[note.after_step - first] += len(note.text)
            words[note.after_step - first] += f" {note.text}"
    for reference in job.intent.references:
        # The page itself, or else the last one seen on its site, where a search for it ended.
        seen = [at for at, page in enumerate(pages) if site_of(page.url) == site_of(reference.url)]
        for at in {*seen[-1:], *(at for at in seen if reference.evidence and pages[at].url == reference.url)}:
            worth[at] += REFERENCE_WEIGHT
            words[at] += f" {reference.what} {situation.page.heading}"
    # Of several sights of one page, the one that most rests on is shown.
    best: dict[tuple[str, str, bool], int] = {}
    for at, _ in worth.most_common():
        best.setdefault((pages[at].url, pages[at].heading, pages[at].has_dialog), at)
    return [(pages[at], words[at]) for at in sorted(list(best.values())[:MAX_EARLIER_PAGES])]


def _render_full_outline(page: Page, size: float, focus: str) -> str:
    """With what a dialog covers, which is evidence too, and with no offer of parts that the checker cannot ask for."""
    if any(line.covered for line in page.outline):
        lines = [line.model_copy(update={"covered": False}) for line in page.outline]
        elements = [each.model_copy(update={"covered": False}) for each in page.elements]
        page = page.model_copy(update={"outline": lines, "elements": elements})
    return render_outline(page, round(size), focus=focus).rpartition("</page>")[0] + "</page>"


def _without_navigation(page: Page) -> Page:
    """An earlier page without the site's menus, which the last page shows."""
    return page.model_copy(update={"outline": [line for line in page.outline if line.region not in NAVIGATION_REGIONS]})


def _step_lines(steps: list[Step], room: float) -> list[str]:
    """If all the details do not fit, those of the steps that changed the site, and the latest, are kept."""
    details: dict[int, list[str]] = {}
    for step in sorted(steps, key=lambda each: (not (each.changes_state or each.writes or each.stored), -each.number)):
        lines = [f"   {line}" for line in _step_details(step)]
        if (size := sum(map(len, lines))) <= room:
            details[step.number], room = lines, room - size
    return [line for step in steps for line in (format_step(step), *details.get(step.number, []))]


def _step_details(step: Step) -> Iterator[str]:
    if sent := format_submitted_values(step):
        yield f"sent {sent}"
    if step.writes:
        yield "the site answered " + ", ".join(dict.fromkeys(str(each.status or "nothing") for each in step.writes))
    elif step.stored:
        yield "the page saved to the browser's storage"
    # What a field holds after typing is in the step's own line, and an opened menu shows nothing that lasts.
    is_change = step.changes_state or step.writes or step.stored
    most = None if is_change else 0 if step.action.kind in ("type", "navigate", "scroll") else 2
    yield from (f"+ {truncate_line(line, 240)}" for line in step.appeared[:most])
    yield from (f"- {truncate_line(line, 160)}" for line in (step.vanished[:3] if most != 0 else []))


def format_submitted_values(step: Step) -> str:
    """What its form held, if the step sent it."""
    was_sent = step.writes or step.stored or step.url != step.url_before
    fields = "; ".join(f"{name}: {truncate_line(value, 400)}" for name, value in step.entered.items())
    return fields if was_sent and step.verdict.outcome in ("worked", "wrong_effect") else ""
