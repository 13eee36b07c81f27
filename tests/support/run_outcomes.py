"""Runs that end in each of the ways that a person can meet, started with the `asusual` command."""

import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from typer.testing import CliRunner

from asusual.cli import cli
from asusual.core.errors import AsusualError
from asusual.core.utils.ports import free_port

from support.faulty_shop import faulty_shop
from support.model_server import Failure, agreeing, model_server
from support.pages import serve

KEEP = "find the cheapest stool and add it to the cart"
# Names of our own parts and values, the browser's error codes, Markdown, and what only a model should be told.
JARGON = re.compile(
    r"(?-i:DOMAIN|OVERCLAIM|UNINFORM|ERR_[A-Z_]+|HTTP \d|\bAt (?:environment|extraction|planning|action|loop))"
    r"|`|stage:|seen to (?:hold|be)|\bevents\b|memory of me|fell back|last reply|\bquoted\b|task:\w|<bool>"
    r"|\b(?:extractor|planner|policy|verifier|terminator|checker|retriever|executor|constraints?|navigate|unverified)\b"
    r"|\b(?:no_effect|wrong_effect|error_page|needs_input|hand_over|terminal_action|output_schema|allowed_sites)\b",
    re.IGNORECASE,
)


def _press_and_finish(name):
    return [lambda asked: {"actions": [{"do": "click", "on": asked.element(name)}]}, {"then": "finish", "say": "Done!"}]


ORDER = {
    "/": """<title>Checkout</title><h1>Checkout</h1><p>Total: $22.95</p>
    <form method=post action=/order><button>Place order</button></form>""",
    "/order": "<title>Thanks</title><p role=status>Thank you for your order.</p>",
}
TO_ORDER = {"goal": "other", "outcomes": ["The order is placed"]}


@dataclass
class OutcomeCase:
    says: str
    """Words that the terminal and the page both show."""
    command: str = ""
    button: str = ""
    request: str = KEEP
    site: object = ()
    """Faults of the faulty shop, routes to serve, "down" or None."""
    model: dict | None = None
    variables: dict = field(default_factory=dict)
    reply: tuple = ()
    """The arguments with which a pause is resumed."""


OUTCOME_CASES = {
    "done": OutcomeCase("I added Pebble Stool ($19.00) to your cart"),
    "listed": OutcomeCase("The first is Pebble Stool ($19.00).", request="show me stools, cheapest first"),
    "partial": OutcomeCase(
        "I could not get results sorted by", 'asusual run "REQUEST"', "Ask another way",
        "show me stools, cheapest first", ("ignored sort",),
    ),
    "nothing found": OutcomeCase("Nothing on the site matches", "--start-url ADDRESS", "Name a site", "show me sofas"),
    "not understood": OutcomeCase(
        "I did not understand", "ASUSUAL_MODEL", "Connect a model", "email a stool to my sister"
    ),
    "no site": OutcomeCase("which site", "asusual import", "Import your history", "show me lamps", None, reply=("",)),
    "site down": OutcomeCase("refused the connection", f"asusual run '{KEEP}' --start-url", "Try again", site="down"),
    "blocked": OutcomeCase("sign in", "asusual login", "Log in to the site", site=("login wall",), reply=("no",)),
    "bot wall": OutcomeCase("bot wall", "--profile", "Try again with my login", site={"/": (403, {}, "Access denied")}),
    "unknown outcome": OutcomeCase(
        'This may have gone through, so please check: I clicked "Add to cart"', "Look at the site", "Look at the site",
        site=("500 after keeping",),
    ),
    "budget": OutcomeCase(
        "step budget", "ASUSUAL_MAX_STEPS=4", "Raise the limit", variables={"ASUSUAL_MAX_STEPS": "2"}
    ),
    "fallback": OutcomeCase("I had to read your request without the model", model={"default": "Not JSON."}),
    "model failure": OutcomeCase(
        "actions that this page does not offer", "asusual doctor", "Check the model", "place my order", ORDER,
        {"extractor": TO_ORDER, "policy": {"then": "look"}},
    ),
    "wrong key": OutcomeCase("refused the key", "asusual resume", "Pick it up here", model={"default": Failure(401)}),
    "refused": OutcomeCase(
        'You said no, so I did not click "Place order".', 'asusual run "REQUEST"', "Ask another way", "place my order",
        ORDER, {"extractor": TO_ORDER, "policy": _press_and_finish("Place order")}, reply=("no",),
    ),
    "cancelled": OutcomeCase(
        "The run was cancelled. Nothing was ordered", "asusual run 'place my order'", "Try again", "place my order",
        ORDER, {"extractor": TO_ORDER, "policy": _press_and_finish("Place order")}, reply=("--cancel",),
    ),
    "unproved": OutcomeCase(
        "I found no proof of it on the site", "Look at the site", "Look at the site", "place my order", ORDER,
        {"extractor": TO_ORDER, "policy": _press_and_finish("Place order"), "checker": agreeing("Made up")},
        reply=("yes",),
    ),
}  # fmt: skip


@contextmanager
def _start_url(site):
    if site is None or site == "down":
        yield site and f"http://127.0.0.1:{free_port()}"
    else:
        with serve(site) if isinstance(site, dict) else faulty_shop(*site) as served:
            yield served.url


def _command(*arguments, variables):
    """What it prints, with an error as `main` would print it."""
    ran = CliRunner().invoke(cli, list(arguments), env=variables)
    if isinstance(ran.exception, AsusualError):
        return ran.output + ran.exception.__notes__[-1]
    assert isinstance(ran.exception, SystemExit | None), repr(ran.exception)
    return ran.output


def run_case(case, user):
    """Runs it to its end as this user, and gives all that the terminal showed."""
    with ExitStack() as stack:
        url = stack.enter_context(_start_url(case.site))
        model = stack.enter_context(model_server(**case.model)).env if case.model else {}
        variables = {"ASUSUAL_ALLOWED_SITES": "127.0.0.1", **model, **case.variables}
        shown = _command("run", case.request, "-u", user, *(["--start-url", url] if url else []), variables=variables)
        if case.reply:
            run_id = re.search(r", run (\w+)", shown)[1]
            shown += _command("resume", "-u", user, run_id, *case.reply, variables=variables)
    return shown
