"""A command imports no slow package that it has no use for."""

import subprocess
import sys

import pytest

from asusual import Agent, SettingsError

GRAPHS = {"langgraph", "langchain_core", "langsmith", "structlog", "jinja2", "lxml", "asusual.graphs.roles"}
VECTORS = {"numpy", "chromadb", "fastembed", "httpx"}
OTHERS = {"openai", "browser_use", "cdp_use", "fastapi", "asusual.tools.browser.session"}
ACTING = {"asusual.graphs.roles", "asusual.graphs.execute", "asusual.graphs.research", "asusual.nodes.policy"}
EVENT = {"time": "2026-01-05T10:00:00Z", "action": "visit", "url": "https://shop.example/kettle", "title": "Kettle"}
LIST_MODULES = """
import sys
from asusual.cli import cli
assert cli(sys.argv[1:], standalone_mode=False) in (None, 0, 3)
print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("profile", GRAPHS | VECTORS | OTHERS),
        ("runs", GRAPHS | VECTORS | OTHERS),
        ("export", GRAPHS | VECTORS | OTHERS),
        ("recall kettle", GRAPHS | OTHERS),
        ("resolve kettle", ACTING | OTHERS),
    ],
)
def test_a_command_imports_only_what_it_needs(agent, command, unneeded):
    agent.memory().add([EVENT])
    ran = subprocess.run([sys.executable, "-c", LIST_MODULES, *command.split()], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    modules = set(ran.stderr.split())
    assert "asusual.agent" in modules
    assert modules & unneeded == set()


@pytest.mark.parametrize("given", [{"guard": "no.such:Guard"}, {"planner": object()}, {"executor": "browser-use"}])
def test_a_bad_role_is_refused_at_once_though_roles_load_on_first_use(given):
    with pytest.raises(SettingsError):
        Agent(**given)
