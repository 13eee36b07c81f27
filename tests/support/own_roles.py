"""A small replacement for each role, written from the docs alone. They know the test shop's labels."""

import asyncio
import re
from urllib.parse import urlsplit

from asusual import (
    Action,
    Check,
    Clearance,
    Constraint,
    Decision,
    Evidence,
    Intent,
    Judgement,
    Loop,
    Plan,
    PlanStep,
    Resolution,
    Trail,
    Verdict,
)

WISH_MENU = "Add to wish list"
WISH_ENTRY = "Add to 'Default' wish list"


def of_kind(job, *kinds):
    """The job's constraints of these kinds, in the order of the kinds."""
    return [constraint for kind in kinds for constraint in job.constraints if constraint.kind == kind]


def controls(page, name):
    return [element for element in page.elements if element.name.lower() == name.lower() and not element.hidden]


def use(page, kind, name, **fields):
    """An action on the control of that name, or None if the page shows none."""
    found = controls(page, name)
    return Action(kind=kind, element=found[0].id, **fields) if found else None


def chosen(page, label):
    """Whether a box of that label is ticked, or an option of that label selected."""
    ticked = any(element.checked for element in controls(page, label))
    return ticked or any(o.selected and o.label == label for element in page.elements for o in element.options)


def refine(page, constraint):
    if constraint.kind == "sort":
        return use(page, "select", "Sort by", value=constraint.value, serves=constraint.id)
    return use(page, "check", constraint.value, serves=constraint.id)


def open_result(page, place):
    return Action(kind="click", element=page.items[place - 1].element) if len(page.items) >= place else None


def wish(page, constraint):
    """Opens the wish list's menu, or clicks its entry once it is open."""
    return use(page, "click", WISH_ENTRY, serves=constraint.id) or use(page, "click", WISH_MENU)


def wish_confirmed(page):
    return any("was added to your wish list" in alert for alert in page.alerts)


class BusiestSiteRetriever:
    """Gives every site's notes, the busiest first, and all the habits."""

    async def retrieve(self, request, history):
        return await asyncio.to_thread(self.read, history)

    def read(self, history):
        visits = history.sites()
        hosts = sorted(visits, key=visits.get, reverse=True)
        return Evidence(sites=[history.site_notes(host) for host in hosts], habits=history.habits())


class OneSentenceExtractor:
    """Reads one form of request, and takes the likeliest site's habits as hard constraints."""

    async def extract(self, request, evidence):
        match = re.fullmatch(r"find me an? (\w+) and save the first one like I normally do", request.text)
        if not match or not evidence.sites:
            return Resolution(intent=Intent(goal="other", not_understood=[request.text]))
        site = evidence.sites[0].site
        constraints = [Constraint(id="site", kind="site", key="site", value=site, hard=True)]
        constraints += [
            Constraint(id=h.id, kind=h.kind, key=h.key, op=h.op, value=h.value, via=h.via, hard=True)
            for h in evidence.habits
            if h.site == site and h.enabled and not (h.deleted or h.split or h.occasional)
        ]
        return Resolution(intent=Intent(goal="act", subject=match[1], pick=1), constraints=constraints)


class StraightPlanner:
    """Open, search, filter, sort, pick, act."""

    async def plan(self, job):
        if not job.sites:
            return Plan(obstacle="No site is known.")
        home, subject = job.sites[0].home_url, job.intent.subject
        site_ids = [constraint.id for constraint in of_kind(job, "site")]
        return Plan(
            steps=[
                PlanStep(id="open", kind="open", text=f"Open {home}", value=home, constraint_ids=site_ids),
                PlanStep(id="search", kind="search", text=f"Search for {subject}", value=subject),
                *[self.step("refine", constraint) for constraint in of_kind(job, "filter", "sort")],
                PlanStep(id="pick", kind="pick", text=f"Open result {job.intent.pick}"),
                *[self.step("act", constraint) for constraint in of_kind(job, "terminal_action")],
            ]
        )

    def step(self, kind, constraint):
        return PlanStep(id=constraint.id, kind=kind, text=constraint.describe(), constraint_ids=[constraint.id])


class ShopPolicy:
    """Works the shop's controls, and ends a step when its checks are met or, having none, its action worked."""

    step_kinds = ("open", "search", "refine", "pick", "act")

    async def decide(self, situation):
        step, trail = situation.step, situation.trail
        if step is None:
            return Decision(kind="finish")
        outcomes = [taken.verdict.outcome for taken in trail.steps if taken.plan_step == step.id]
        met = {check.constraint_id for check in trail.checks if check.status == "met"}
        if "worked" in outcomes and met.issuperset(step.constraint_ids):
            return Decision(kind="step_done")
        action = self.action(step, situation.job, situation.page)
        if action is None or len(outcomes) >= 3:
            return Decision(kind="step_failed", reason=f"Could not do this: {step.text}")
        return Decision(kind="act", action=action)

    def action(self, step, job, page):
        if step.kind == "open":
            return Action(kind="navigate", value=step.value)
        if step.kind == "search":
            return use(page, "click", f"{step.value}s")
        if step.kind == "pick":
            return open_result(page, job.intent.pick)
        constraint = next(c for c in job.constraints if c.id in step.constraint_ids)
        return refine(page, constraint) if step.kind == "refine" else wish(page, constraint)


class WishOnlyGuard:
    """Allows looking and wishing, and asks before any form is posted."""

    async def assess(self, action, page):
        element = page.element(action.element)
        if element and element.name == WISH_ENTRY:
            return Clearance(ruling="allow", changes_state=True, risk="keep")
        if element and element.posts:
            return Clearance(ruling="ask", changes_state=True, risk="unknown", reason="It posts a form.")
        return Clearance(ruling="allow")


class ChangeVerifier:
    """An action worked if the site took it and the page is different."""

    async def verify(self, action, before, after):
        if after.effect.refused:
            return Verdict(outcome="blocked", seen=str(after.effect.refused))
        if any((exchange.status or 0) >= 400 for exchange in after.effect.exchanges):
            return Verdict(outcome="error_page", seen="the site answered with an error")
        if (before.text, before.elements) != (after.text, after.elements):
            return Verdict(outcome="worked", seen="the page changed")
        return Verdict(outcome="worked" if action.expect.kind == "nothing" else "no_effect", seen="nothing changed")


class ThirdTimeLoopDetector:
    """Stops the run when the same action is taken on the same page for the third time."""

    async def detect(self, steps):
        moves = [(step.before, step.action.kind, step.action.element, step.action.value) for step in steps]
        if moves and moves.count(moves[-1]) >= 3:
            return Loop(kind="repeat", reason="The same action was taken three times.", recovery="stop")
        return None


class ShopChecker:
    """Reads the host, the controls of the last list, and the shop's message."""

    async def check(self, situation):
        job, page = situation.job, situation.page
        pages = [*situation.earlier, page]
        last_list = next((seen for seen in reversed(pages) if controls(seen, "Sort by")), page)
        holds = {c.id: urlsplit(page.url).netloc == c.value for c in of_kind(job, "site")}
        holds |= {c.id: chosen(last_list, c.value) for c in of_kind(job, "filter", "sort")}
        holds |= {c.id: c.value == WISH_MENU and wish_confirmed(page) for c in of_kind(job, "terminal_action")}
        holds["task:subject"] = job.intent.subject.lower() in page.heading.lower()
        if situation.moment == "before_action":
            holds["task:item"] = holds["task:subject"] and any(item.href == page.url for item in last_list.items)
        return [
            Check(constraint_id=name, status="met" if held else "unverified", seen=f'on "{page.title}"')
            for name, held in holds.items()
        ]


class StrictTerminator:
    """Done when every hard constraint and every check of the task is met. It never tries again."""

    async def judge(self, situation):
        checks = situation.trail.checks
        needed = {constraint.id for constraint in situation.job.constraints if constraint.hard}
        needed |= {check.constraint_id for check in checks if check.constraint_id.startswith("task:")}
        missing = needed - {check.constraint_id for check in checks if check.status == "met"}
        if missing:
            return Judgement(outcome="give_up", reason=f"Not met: {', '.join(sorted(missing))}")
        return Judgement(outcome="done", reason="Every check is met.")


class ShopExecutor:
    """Goes through the shop in a fixed order, and stops at a control that is missing or refused."""

    async def execute(self, job, browser):
        page = await browser.perform(Action(kind="navigate", value=job.sites[0].home_url))
        moves = [
            (self.open_category, job.intent.subject),
            *[(refine, constraint) for constraint in of_kind(job, "filter", "sort")],
            (open_result, job.intent.pick),
            *[(wish, constraint) for constraint in of_kind(job, "terminal_action")] * 2,  # the menu, then its entry
        ]
        for move, target in moves:
            action = move(page, target)
            if action is None or page.effect.refused:
                return Trail(notes=[f"Stopped at {page.url}"])
            page = await browser.perform(action)
        return Trail()

    def open_category(self, page, subject):
        return use(page, "click", f"{subject}s")
