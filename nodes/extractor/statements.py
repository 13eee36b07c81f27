"""Applies the user's statements and exclusions to a resolution, whichever extractor produced it."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Intent, Request, Resolution, Wanted
from asusual.core.execution import Job
from asusual.core.habits import Habit
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.sites import is_on_sites
from asusual.memory.profile.statements import habit_value_texts, merge_statements, new_statement
from asusual.nodes.common.habits import constraint_from_habit, habits_for_site
from asusual.nodes.extractor.draft import ResolutionDraft
from asusual.nodes.extractor.statement_matching import (
    StatementMatcher,
    has_implied_topic,
    is_exclusion,
    is_named_in,
    is_same_or_similar_choice,
)
from asusual.nodes.parsing.scanner import compile_pattern
from asusual.tools.embedder import Embedder

_ITEM_GOALS = ("list", "open", "act")


def scope_to_subject(statements: Sequence[Habit], subject: str) -> list[Habit]:
    """Limits a brand or size with no topic to the request's subject, as in "find headphones, I prefer Sony"."""

    def scoped(habit: Habit) -> Habit:
        is_brand_or_size = habit.kind == "attribute" and habit.key in ("brand", "size")
        if not subject or not is_brand_or_size or habit.op == "not" or habit.topics:
            return habit
        return new_statement(habit.said or "", habit.key, habit.value, op=habit.op, topics=[subject], site=habit.site)

    return [scoped(statement) for statement in statements]


def report_unapplied_statements(resolution: Resolution, matcher: StatementMatcher) -> None:
    """Tells the user about statements in the request that were not applied to its task.

    One whose topic is only implied counts as not understood, because it may affect the task in a way that no rule
    sees: "I'm vegan, show me boots".
    """
    applied_ids = {habit.id for habit in (*matcher.statements(), *matcher.exclusions())}
    for statement in resolution.statements:
        if statement.id in applied_ids or statement.kind == "site" or not statement.enabled:
            continue
        if statement.topics and has_implied_topic(statement):
            resolution.intent.not_understood.append(statement.said or "")
        else:
            resolution.notices.append(f"I took “{statement.said}” to be about something other than this task.")


def apply_statements(resolution: Resolution, request: Request, habits: Sequence[Habit], embedder: Embedder) -> None:
    """Updates the resolution in place: statements replace inferred values, and exclusions are added."""
    intent = resolution.intent
    current = merge_statements(habits, resolution.statements)
    if intent.goal in ("recall", "none") or not any(habit.said or is_exclusion(habit) for habit in current):
        return
    sites = (
        constraint.texts[0]
        for constraint in resolution.constraints
        if constraint.kind == "site" and constraint.op != "not"
    )
    matcher = StatementMatcher(request, intent, habits_for_site(next(sites, None), current), embedder)
    statements, exclusions = matcher.statements(), matcher.exclusions()
    # Earlier statements that the statements in this request have replaced or withdrawn.
    withdrawn_ids = {habit.id for habit in habits if habit not in current} - {habit.id for habit in statements}

    draft = ResolutionDraft(request)
    draft.questions, draft.notices = resolution.questions, resolution.notices
    for constraint in resolution.constraints:
        if _is_inferred(constraint):
            _revise_inferred(constraint, statements, exclusions, withdrawn_ids, draft)
        else:
            draft.constraints.append(constraint)

    # What the user states in this very request is a requirement, unless it is only a sort order.
    new_ids = {statement.id for statement in resolution.statements}
    for constraint in draft.constraints:
        if constraint.habit_id in new_ids and constraint.kind != "sort":
            constraint.hard = True
    if _involves_items(intent):
        for exclusion in exclusions:
            _apply_exclusion(exclusion, intent, draft)
    resolution.constraints, resolution.questions = draft.constraints, draft.questions


def _is_inferred(constraint: Constraint) -> bool:
    """Returns whether the constraint came from memory, rather than from this request or an answer to it."""
    return constraint.source == "history" or bool(constraint.habit_id and not constraint.answered)


def _involves_items(intent: Intent) -> bool:
    if intent.goal in _ITEM_GOALS:
        return True
    return not intent.read_only and bool(intent.subject or intent.items or intent.goal == "revisit")


def _revise_inferred(
    constraint: Constraint,
    statements: Sequence[Habit],
    exclusions: Sequence[Habit],
    withdrawn_ids: set[str],
    draft: ResolutionDraft,
) -> None:
    """Adds an inferred constraint to the draft, unless the user's own words replace or exclude it."""
    statement = next((statement for statement in statements if _decides(statement, constraint)), None)
    if statement and constraint.op != "not" and constraint.texts != habit_value_texts(statement):
        if not any(other.habit_id == statement.id for other in draft.constraints):
            replacement = constraint_from_habit(statement, hard=constraint.hard)
            draft.constraints.append(replacement.model_copy(update={"id": constraint.id}))
    elif exclusion := _find_exclusion(constraint, exclusions):
        _report_excluded_habit(constraint, exclusion, draft)
    elif constraint.habit_id not in withdrawn_ids:
        draft.constraints.append(constraint)


def find_exclusion_for_item(title: str, job: Job, habits: Sequence[Habit], embedder: Embedder) -> Habit | None:
    """Returns an exclusion that the item's title violates, even if the job's constraints do not list it."""
    titles = _strip_negated([title])
    named = [habit for habit in habits if is_exclusion(habit) and habit.kind != "site" and is_named_in(habit, titles)]
    if not named:
        return None
    intent = job.intent.model_copy(update={"items": [*job.intent.items, Wanted(subject=title)]})
    statements = [habit for habit in habits if habit.said and not is_exclusion(habit)]
    exclusions = StatementMatcher(job.request, intent, [*named, *statements], embedder).exclusions()
    return next(
        (exclusion for exclusion in exclusions if not _is_asked_for(exclusion, job.intent, job.constraints)), None
    )


def _is_asked_for(exclusion: Habit, intent: Intent, constraints: Sequence[Constraint]) -> bool:
    """Returns whether the request itself asks for what the exclusion rules out."""
    requested = [
        text
        for constraint in constraints
        if not _is_inferred(constraint) and constraint.op != "not" and constraint.kind not in ("site", "episode")
        for text in constraint.texts
    ]
    requested += [intent.subject, *intent.outcomes, *(item.subject for item in intent.items)]
    return is_named_in(exclusion, _strip_negated(requested))


def _strip_negated(texts: Sequence[str]) -> list[str]:
    """Removes negated words, so that "nut-free bars" and "bars without nuts" do not count as naming nuts."""
    return [compile_pattern(r"\w+[ -]free\b|@excluding .*").sub("", text) for text in texts]


def _find_exclusion(constraint: Constraint, exclusions: Sequence[Habit]) -> Habit | None:
    """Returns the first exclusion that rules out the constraint's value."""
    if constraint.op == "not" or constraint.kind == "episode":
        return None
    for exclusion in exclusions:
        if constraint.kind == "site":
            hosts = habit_value_texts(exclusion)
            if exclusion.kind == "site" and any(is_on_sites(host, hosts) for host in constraint.texts):
                return exclusion
        elif exclusion.kind != "site" and is_named_in(exclusion, constraint.texts):
            return exclusion
    return None


def _report_excluded_habit(usual: Constraint, exclusion: Habit, draft: ResolutionDraft) -> None:
    excluded = ", ".join(habit_value_texts(exclusion))
    reason = f"Your usual {usual.key} is {' or '.join(usual.texts)}, but you have ruled out {excluded}."
    if usual.hard:
        draft.ask(usual.kind, usual.key, f"{reason} Which do you want?")
    else:
        draft.notices.append(reason)


def _apply_exclusion(exclusion: Habit, intent: Intent, draft: ResolutionDraft) -> None:
    if exclusion.kind == "site":
        return
    if _is_asked_for(exclusion, intent, draft.constraints):
        draft.notices.append(
            f"You have ruled out {', '.join(habit_value_texts(exclusion))}, but this request asks for it."
        )
        return
    # A page can rarely prove that a list is free of something like nuts. So when the task only looks, a general
    # exclusion is soft, unless it is of a name such as a brand.
    hard = (
        not intent.read_only
        or exclusion.scope == "topic"
        or contains_listed_phrase(exclusion.key, "history_text.name_keys")
    )
    existing = [
        constraint
        for constraint in draft.constraints
        if constraint.op == "not" and is_named_in(exclusion, constraint.texts)
    ]
    for constraint in existing:
        constraint.hard |= hard
    if not existing:
        draft.add(constraint_from_habit(exclusion, hard=hard), about="not" if exclusion.key != "exclude" else "")


def _decides(statement: Habit, constraint: Constraint) -> bool:
    """Returns whether the statement is about the constraint's choice. Features accumulate, so they decide nothing."""
    return statement.key != "feature" and is_same_or_similar_choice(statement, constraint)
