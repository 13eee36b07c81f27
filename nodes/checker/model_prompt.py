"""What the checker's model is shown: the checks, the steps as code recorded them, and the pages."""

from collections.abc import Iterator

from asusual.core.execution import Check, Situation, Step
from asusual.core.outline import render_outline
from asusual.core.page import Page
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
# Of the setting `page_chars`. The steps already tell what changed, so the checker needs less than the policy.
PAGE_SHARE = 0.6
EARLIER_PAGES_SHARE = 0.4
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
    size = round(page_chars * share * EARLIER_PAGES_SHARE / max(len(earlier), 2))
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
        *(f"An earlier page:\n{render_outline(page, size, focus=f'{words} {focus}')}" for page, words in earlier),
        f"The page now:\n{render_outline(situation.page, round(page_chars * share * PAGE_SHARE), focus=focus)}",
    )


def _whole(asked: list[str]) -> list[str]:
    return [id for id in (ITEM, REQUEST) if id in asked]


def _earlier_pages(situation: Situation) -> list[tuple[Page, str]]:
    """The lists from which a result was chosen and the pages that were noted, each with the words to look for."""
    steps, wanted = situation.trail.steps, dict[int, str]()
    pages = situation.earlier[-len(steps) :] if steps else []
    if situation.job.intent.goal != "other" or any(c.kind == "sort" for c in situation.job.constraints):
        for index, step in enumerate(steps[len(steps) - len(pages) :]):
            if step.item and step.url != step.url_before:
                wanted[index] = step.item.title
    for note in situation.trail.notes:
        same = [index for index, page in enumerate(pages) if page.url == note.url and not note.tool]
        # Where the run is still on that page, its first sight shows what was there before any change.
        for index in same[:1] if note.url != situation.page.url else []:
            wanted[index] = f"{wanted.get(index, '')} {note.text}"
    return [(pages[index], words) for index, words in sorted(wanted.items())[-MOST_EARLIER_PAGES:]]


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
    return fields if was_sent and step.verdict.outcome == "worked" else ""
