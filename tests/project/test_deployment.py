"""The image that LangGraph's command line would build, as far as its Dockerfile shows."""

import json
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.specifiers import SpecifierSet

from support.paths import CHECKOUT


def test_the_image_has_chromium_and_the_server_that_the_tests_run(tmp_path):
    config = json.loads((CHECKOUT / "langgraph.json").read_text())
    (tmp_path / "langgraph.json").write_text(json.dumps(config))
    (tmp_path / "pyproject.toml").write_text((CHECKOUT / "pyproject.toml").read_text())
    command = [Path(sys.executable).with_name("langgraph"), "dockerfile", "Dockerfile"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    lines = (tmp_path / "Dockerfile").read_text().splitlines()
    # The newest server needs an anyio that browser-use forbids, so the tag must not float.
    assert lines[0] == f"FROM langchain/langgraph-api:{version('langgraph-api')}-py3.11"
    assert any("apt-get install" in line and " chromium " in line for line in lines)
    assert any(f"langgraph-checkpoint-postgres=={version('langgraph-checkpoint-postgres')}" in line for line in lines)
    assert ".env" in (CHECKOUT / ".dockerignore").read_text().splitlines()


def test_a_python_that_is_too_new_is_refused_before_anything_is_built():
    allowed = SpecifierSet(tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["requires-python"])
    assert list(allowed.filter(["3.10.9", "3.11.0", "3.14.9", "3.15.0"])) == ["3.11.0", "3.14.9"]
