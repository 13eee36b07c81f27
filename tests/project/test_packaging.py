import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from uv import find_uv_bin

from support.paths import CHECKOUT

FOLDERS = ("app", "core", "tools", "memory", "nodes", "graphs", "evals")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, source)
    build = [find_uv_bin(), "build", "--quiet", "--wheel", "--no-build-isolation", "--python", sys.executable]
    subprocess.run(build, cwd=source, check=True)
    return next((source / "dist").glob("*.whl"))


def test_wheel_holds_every_file_under_one_name(wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    in_tree = {
        f"asusual/{file.relative_to(CHECKOUT).as_posix().removeprefix('app/')}"
        for folder in FOLDERS
        for file in (CHECKOUT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    }
    assert packed == in_tree


def test_demo_runs_from_the_wheel_alone(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    # -S leaves out the link to the checkout; the dependencies are this environment's.
    path = os.pathsep.join([str(tmp_path / "installed"), sysconfig.get_path("purelib")])
    code = "import asusual.cli as cli; assert 'installed' in cli.__file__; cli.main()"
    ran = subprocess.run(
        [sys.executable, "-S", "-c", code, "demo", "--json"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert [result["status"] for result in json.loads(ran.stdout)] == ["done", "done"]
    assert "is in the wish list" in ran.stderr
    assert "is in the cart" in ran.stderr
