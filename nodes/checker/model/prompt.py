"""Builds the prompt of the checker's model: the checks so far, the steps as code recorded them, and the pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from asusual.core.execution import Check, Situation, Step
from asusual.core.page import Action, Page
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
MIN_PAGE_SLOTS = 3  # an earlier page gets at most a third of their budget, however few there are


def build_checker_prompt(
    situation: Situation, checks: dict[str, Check], asked: list[str], page_chars: int, share: float
) -> str:
    """Returns the prompt that asks about the check ids in `asked`. `share` scales every character budget."""
    job, trail, action = situation.job, situation.trail, situation.action
    constraints = [*job.constraints, *implied_constraints(job.intent)]
    not_asked = [(c, checks[c.id]) for c in constraints if c.id not in asked and c.kind != "site"]

    def lines_with_status(status: str) -> Iterator[str]:
        return (
            format_constraint(c, truncate_line(check.seen, 140)) for c, check in not_asked if check.status == status
        )

    earlier_pages = _select_earlier_pages(situation)
    focus = f"{page_focus_query(situation)} {trail.answer or ''}"
    earlier_page_chars = page_chars * share * EARLIER_PAGES_SHARE / max(len(earlier_pages), MIN_PAGE_SLOTS)
    return join_lines(
        format_task(job, share),
        format_section(
            "To judge", [*(format_constraint(c) for c in constraints if c.id in asked), *_task_level_ids(asked)]
        ),
        format_section("Confirmed", lines_with_status("met")),
        format_section("Found not to hold", lines_with_status("unmet")),
        format_section("For later", lines_with_status("unverified")),
        format_section(
            "How the user has done such tasks",
            format_trails(job.trails, job.request.now, round(MAX_TRAILS_CHARS * share)),
        ),
        format_section("Steps", _step_lines(trail.steps, MAX_STEPS_CHARS * share)),
        _format_next_action(action) if action else None,
        format_section("Results of the host's tools", format_notes([note for note in trail.notes if note.tool], share)),
        format_section("The agent's notes", format_notes([note for note in trail.notes if not note.tool], share)),
        trail.answer and f"The agent's answer: {truncate_line(trail.answer, MAX_REPLY_STRING_CHARS)}",
        *(
            "An earlier page:\n"
            + _render_full_outline(_without_navigation(page), earlier_page_chars, f"{words} {focus}")
            for page, words in earlier_pages
        ),
        f"The page now:\n{_render_full_outline(situation.page, page_chars * share, focus)}",
    )


def _format_next_action(action: Action) -> str:
    row = f" in {truncate_line(action.row, 120)}" if action.row else ""
    return f"About to: {truncate_line(action.describe(), 200)}{row}"


def _task_level_ids(asked: list[str]) -> list[str]:
    return [check_id for check_id in (ITEM_CHECK_ID, REQUEST_CHECK_ID) if check_id in asked]


def _select_earlier_pages(situation: Situation) -> list[tuple[Page, str]]:
    """Returns the earlier pages that the result depends on most, each with the words to focus its outline on.

    These are the lists that an item was chosen from, the pages that the agent took notes on, and the references.
    """
    steps, job = situation.trail.steps, situation.job
    pages = situation.earlier[-len(steps) :] if steps else []
    first_step = len(steps) - len(pages)  # `pages[n - first_step]` is the page after n steps
    weights: Counter[int] = Counter()
    focus_words: defaultdict[int, str] = defaultdict(str)
    is_ranked = job.intent.goal != "other" or any(constraint.kind == "sort" for constraint in job.constraints)
    for index, step in enumerate(steps[first_step:]):
        opened_ranked_item = step.item and step.url != step.url_before and is_ranked
        if opened_ranked_item or (_is_change(step) and step.action.row):
            weights[index] += CHOICE_WEIGHT
            focus_words[index] += f" {step.item.title if step.item else step.action.row}"
    for note in situation.trail.notes:
        if note.after_step is not None and first_step <= note.after_step < len(steps):
            weights[note.after_step - first_step] += len(note.text)
            focus_words[note.after_step - first_step] += f" {note.text}"
    for reference in job.intent.references:
        # The page itself, or else the last one seen on its site, where a search for it ended.
        on_site = [index for index, page in enumerate(pages) if site_of(page.url) == site_of(reference.url)]
        for index in {
            *on_site[-1:],
            *(index for index in on_site if reference.evidence and pages[index].url == reference.url),
        }:
            weights[index] += REFERENCE_WEIGHT
            focus_words[index] += f" {reference.what} {situation.page.heading}"
    # Of several observations of one page, only the one with the highest weight is shown.
    best: dict[tuple[str, str, bool], int] = {}
    for index, _ in weights.most_common():
        best.setdefault((pages[index].url, pages[index].heading, pages[index].has_dialog), index)
    return [(pages[index], focus_words[index]) for index in sorted(list(best.values())[:MAX_EARLIER_PAGES])]


def _render_full_outline(page: Page, size: float, focus: str) -> str:
    """Renders the page including what a dialog covers, which is evidence too.

    The notes on further parts of the page are removed, because the checker cannot ask for those parts.
    """
    if any(line.covered for line in page.outline):
        lines = [line.model_copy(update={"covered": False}) for line in page.outline]
        elements = [element.model_copy(update={"covered": False}) for element in page.elements]
        page = page.model_copy(update={"outline": lines, "elements": elements})
    return render_outline(page, round(size), focus=focus).rpartition("</page>")[0] + "</page>"


def _without_navigation(page: Page) -> Page:
    """Removes the navigation regions from an earlier page, since the current page shows them too."""
    return page.model_copy(update={"outline": [line for line in page.outline if line.region not in NAVIGATION_REGIONS]})


def _is_change(step: Step) -> bool:
    return bool(step.changes_state or step.writes or step.stored)


def _step_lines(steps: list[Step], budget: float) -> list[str]:
    """Returns a line for each step, with as many details as fit into `budget` characters.

    Steps that changed the site get their details first, and then the latest steps.
    """
    details: dict[int, list[str]] = {}
    for step in sorted(steps, key=lambda step: (not _is_change(step), -step.number)):
        lines = [f"   {line}" for line in _step_details(step)]
        size = sum(map(len, lines))
        if size <= budget:
            details[step.number] = lines
            budget -= size
    return [line for step in steps for line in (format_step(step), *details.get(step.number, []))]


def _step_details(step: Step) -> Iterator[str]:
    if sent := format_submitted_values(step):
        yield f"sent {sent}"
    if step.writes:
        yield "the site answered " + ", ".join(dict.fromkeys(str(write.status or "nothing") for write in step.writes))
    elif step.stored:
        yield "the page saved to the browser's storage"
    # Only a change gets all its new lines. Typed text is in the step's own line, and an opened menu does not last.
    if not _is_change(step) and step.action.kind in ("type", "navigate", "scroll"):
        return
    appeared = step.appeared if _is_change(step) else step.appeared[:2]
    yield from (f"+ {truncate_line(line, 240)}" for line in appeared)
    yield from (f"- {truncate_line(line, 160)}" for line in step.vanished[:3])


def format_submitted_values(step: Step) -> str:
    """Returns the fields that the step submitted as "name: value; ...", or "" if it submitted none."""
    was_sent = step.writes or step.stored or step.url != step.url_before
    fields = "; ".join(f"{name}: {truncate_line(value, 400)}" for name, value in step.entered.items())
    return fields if was_sent and step.verdict.outcome in ("worked", "wrong_effect") else ""
