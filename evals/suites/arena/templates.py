"""Loads `templates.toml`, which has the sentences and phrases that arena's requests are made of."""

import tomllib
from pathlib import Path
from random import Random
from typing import Any

TEMPLATES: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def fill_random_template(random: Random, table: str, name: str, /, **parts: str) -> str:
    return str(random.choice(TEMPLATES[table][name])).format(**parts)
