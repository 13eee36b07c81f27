"""Settings saved from the web page, in a private file in the home folder. Keywords and the environment beat them."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from asusual.core.errors import SettingsError
from asusual.core.settings import Settings, load_settings

FILE_NAME = "settings.json"
CONNECTION = ("model", "openai_base_url", "openai_api_key")
# Those that a run reads afresh, so that a change takes effect without a restart.
RUN_SETTINGS = (
    "access",
    "allowed_sites",
    "use_skills",
    "learn_from_runs",
    "vision",
    "max_steps",
    "max_seconds",
    "max_tokens",
)


def read_saved(home: Path) -> dict[str, Any]:
    path = home / FILE_NAME
    try:
        # Unlike `Path.is_file`, this takes a home that cannot be entered for empty. The memory reports that better.
        return _validated(dict(json.loads(path.read_bytes()))) if os.path.isfile(path) else {}  # noqa: PTH113
    except (OSError, ValueError, TypeError, SettingsError) as error:
        cause = str(error).rstrip(".")
        raise SettingsError(f"{path} cannot be used: {cause}. Delete it, and save the settings again.") from None


def write_saved(home: Path, saved: Mapping[str, Any]) -> None:
    """Replaces the file in one step. Only its owner can read it, since it may hold a key."""
    saved = _validated(saved)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as folder:
            draft = Path(folder) / FILE_NAME
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(saved, indent=2), encoding="utf-8")
            draft.replace(home / FILE_NAME)
    except OSError as error:
        raise SettingsError(f"The settings cannot be saved in {home}: {error.strerror}.") from None


def with_saved(given: Settings, saved: Mapping[str, Any] | None = None) -> Settings:
    """Fills in what `given` leaves unset from `saved`, which by default is what its home folder holds."""
    saved = read_saved(given.home) if saved is None else _validated(saved)
    update = {name: saved[name] for name in RUN_SETTINGS if name in saved and name not in given.model_fields_set}
    address = saved.get("openai_base_url")
    if saved.get("model") and not named_models(given) and given.openai_base_url in (None, address):
        update |= {"model": saved["model"], "openai_base_url": address}
        # A key is sent only to the server that it was given with.
        if not (given.openai_api_key and given.openai_base_url == address):
            update["openai_api_key"] = SecretStr(key) if (key := saved.get("openai_api_key")) else None
    return given.model_copy(update=update)


def named_models(settings: Settings) -> list[str]:
    """The settings that choose a model. If any is set, a saved connection is not used: it would redirect them."""
    roles = [name for name in Settings.model_fields if name.endswith("_model")]
    chosen = [name for name in roles if (getattr(settings, name) or "none").strip().lower() != "none"]
    return ["model", *chosen] if settings.model else chosen


def _validated(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The known settings among them, each as its proper type."""
    known = {name: saved[name] for name in (*CONNECTION, *RUN_SETTINGS) if saved.get(name) is not None}
    checked = load_settings(**known) if known else None
    return {name: value if name == "openai_api_key" else getattr(checked, name) for name, value in known.items()}
