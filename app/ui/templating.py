"""Sets up Jinja. A filter or global has the name of the Python function behind it, so a search finds both."""

from datetime import tzinfo
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from asusual.core.feedback import FEEDBACK_LABELS
from asusual.core.report import ACTION_GROUP_LABELS
from asusual.core.runs.site_changes import format_change
from asusual.core.text.formatting import format_action, format_verdict
from asusual.core.text.strings import capitalise_first, format_count
from asusual.core.text.templates import SLOT_PATTERN
from asusual.nodes.research.rendering import render_report_html
from asusual.presentation.memory import format_entry_count, format_partial_import
from asusual.presentation.terminal import format_user_flag
from asusual.ui.form_values import format_form_value
from asusual.ui.local_browsers import find_local_browsers
from asusual.ui.template_filters import describe_event, format_time, is_web_url


def build_environment(zone: tzinfo) -> Environment:
    """Returns the environment that all users share. `UserState.render` adds what belongs to one user."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        ACTION_GROUP_LABELS=ACTION_GROUP_LABELS,
        FEEDBACK_LABELS=FEEDBACK_LABELS,
        find_local_browsers=find_local_browsers,
        format_entry_count=format_entry_count,
        is_web_url=is_web_url,
    )
    environment.filters.update(
        capitalise_first=capitalise_first,
        describe_event=describe_event,
        format_action=format_action,
        format_change=format_change,
        format_count=format_count,
        format_form_value=format_form_value,
        format_partial_import=format_partial_import,
        format_time=partial(format_time, zone=zone),
        format_user_flag=format_user_flag,
        format_verdict=format_verdict,
        render_report_html=render_report_html,
        split_slots=SLOT_PATTERN.split,
    )
    return environment
