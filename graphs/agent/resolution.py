"""Copies the extractor's `Resolution` into the run. It is the second half of the `extract` node."""

from asusual.core.constraints import Constraint, Evidence, Question, Resolution
from asusual.core.execution import Judgement, current_plan_step
from asusual.core.runs.state import Run
from asusual.core.web.sites import site_of

# How many past episodes and skills a policy is shown.
MAX_POLICY_TRAILS = 3
MAX_POLICY_SKILLS = 4
_SINGLE_VALUED_KINDS = ("site", "sort", "episode", "terminal_action")


def apply_resolution(run: Run, resolution: Resolution, evidence: Evidence) -> None:
    """Updates the job and the open questions, and ends the run if there is nothing to do in a browser."""
    job = run.job
    run.meter.notices += [notice for notice in resolution.notices if notice not in run.meter.notices]
    inferred = _inferred_constraints(run, resolution, evidence)
    run.questions = _open_questions(run, resolution)
    if job.plan.steps:
        _add_constraints_for_need(run, inferred)
        return

    if job.skill and job.skill.broke:
        # This is a second reading, without skills. If it is no use either, the user is told why the skill broke.
        is_other_task = resolution.intent.goal == "other" or resolution.intent.read_only != job.intent.read_only
        if run.questions or resolution.intent.not_understood or is_other_task:
            run.questions = []
            run.give_up("action", job.skill.broke, "skill_outdated", job.skill.skill.id)
            return
        run.trail.checks = []
        run.meter.notices = [*resolution.notices, f"{job.skill.broke} I went on without it."]

    _fill_job(run, resolution, evidence, inferred)
    _end_if_settled(run, resolution)


def _inferred_constraints(run: Run, resolution: Resolution, evidence: Evidence) -> list[Constraint]:
    """Returns the extractor's constraints with ids, without those that one of the caller's own overrides."""
    if run.books.only_given and not run.job.plan.steps:
        return []
    required_habit_ids = {habit.id for habit in evidence.habits if habit.required}
    inferred = []
    for number, constraint in enumerate(_without_overlap(resolution.constraints, run.books.given), 1):
        constraint_id = constraint.id or f"{constraint.kind}-{number}"
        is_hard = constraint.hard or constraint.habit_id in required_habit_ids
        inferred.append(constraint.model_copy(update={"id": constraint_id, "hard": is_hard}))
    return inferred


def _open_questions(run: Run, resolution: Resolution) -> list[Question]:
    """Returns the extractor's questions, without those that an answer or one of the caller's constraints settles."""
    settled_keys = {constraint.key.casefold() for constraint in run.books.given}
    settled_keys |= {constraint.kind for constraint in run.books.given if constraint.kind in _SINGLE_VALUED_KINDS}
    return [
        question
        for question in resolution.questions
        if question.id not in run.job.request.answers and (question.key or "").casefold() not in settled_keys
    ]


def _fill_job(run: Run, resolution: Resolution, evidence: Evidence, inferred: list[Constraint]) -> None:
    """Sets the job's intent, constraints, skill and sites, and chooses the trails and skills for the policy."""
    job, given = run.job, run.books.given
    offered_skill_ids = {skill.id for skill in evidence.skills}
    job.skill = resolution.skill if resolution.skill and resolution.skill.skill.id in offered_skill_ids else None
    job.intent = resolution.intent
    if any(constraint.kind == "terminal_action" for constraint in given):
        job.intent.read_only = False
    job.constraints = [*inferred, *given]
    job.advice = evidence.advice
    hosts = [host for constraint in job.constraints if constraint.kind == "site" for host in constraint.texts]
    job.sites = [notes for notes in evidence.other_sites if notes.site in hosts] + evidence.sites

    episode_ids = resolution.episode_ids
    trails = [trail for trail in evidence.trails if episode_ids is None or trail.episode_id in episode_ids]
    run.books.trails = {trail.episode_id: [event.id for event in trail.events] for trail in trails[:MAX_POLICY_TRAILS]}
    sites = {*hosts, site_of(job.request.start_url or "")}
    run.books.skills = [skill.id for skill in evidence.skills if skill.site in sites][:MAX_POLICY_SKILLS]


def _end_if_settled(run: Run, resolution: Resolution) -> None:
    """Ends the run if the request cannot be carried out, or needs no browser."""
    intent = run.job.intent
    only_looks = intent.read_only and intent.goal in ("list", "open", "revisit")
    if obstacle := resolution.obstacle:
        run.questions, intent.not_understood, intent.read_only = [], [], False
        run.give_up("extraction", obstacle.reason, obstacle.cause, obstacle.skill_id)
    elif intent.not_understood and not only_looks:
        run.give_up("extraction", "")  # `result_of` adds which words were not understood
    elif intent.goal in ("recall", "none") and not run.questions:
        run.job.constraints = []
        run.judgement = Judgement(outcome="done", answer=resolution.answer)
        if intent.goal == "recall" and not resolution.answer:
            run.give_up("extraction", "Your history does not answer that.", "not_in_history")


def _add_constraints_for_need(run: Run, inferred: list[Constraint]) -> None:
    """Applies a look-up in mid-run. It can only add constraints, which go to the plan step that asked for them."""
    known = [*run.job.constraints, *run.books.waived]
    new = [constraint for constraint in _without_overlap(inferred, known) if constraint.kind != "site"]
    run.job.constraints += new
    if step := current_plan_step(run.trail, run.job.plan):
        step.constraint_ids += [constraint.id for constraint in new]


def _without_overlap(constraints: list[Constraint], others: list[Constraint]) -> list[Constraint]:
    return [one for one in constraints if not any(_constrain_same_thing(one, other) for other in others)]


def _constrain_same_thing(one: Constraint, other: Constraint) -> bool:
    same_kind = one.kind == other.kind and one.kind in _SINGLE_VALUED_KINDS
    return same_kind or one.id == other.id or one.key.casefold() == other.key.casefold()
