"""The settings. They come from keywords, then `ASUSUAL_*` variables, a `.env` file, and what the web page saved."""

import codecs
import difflib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import AliasChoices, Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from tzlocal import get_localzone

from asusual.core.errors import SettingsError
from asusual.core.web.sites import site_of

StringList = Annotated[list[str], NoDecode]
ENV_FILE = Path(".env")


class Settings(BaseSettings):
    """Every setting. `.env.example` documents each one."""

    model_config = SettingsConfigDict(
        env_prefix="ASUSUAL_", env_ignore_empty=True, extra="ignore", populate_by_name=True, frozen=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("asusual", appauthor=False))
    timezone: str | None = None
    access: Literal["none", "before", "on_demand"] = "on_demand"
    use_skills: bool = True
    learn_from_runs: bool = True
    excluded_sites: StringList = Field(default_factory=list)
    embedder: str = "Xenova/all-MiniLM-L6-v2"
    keep_screenshots: bool = False
    clip: str | None = None
    retention_days: float | None = Field(default=None, gt=0, le=100_000)
    database_url: SecretStr | None = None
    chroma_url: SecretStr | None = None

    model: str | None = None
    reranker_model: str | None = None
    extractor_model: str | None = None
    planner_model: str | None = None
    policy_model: str | None = None
    checker_model: str | None = None
    terminator_model: str | None = None
    writer_model: str | None = None
    fact_checker_model: str | None = None
    ingest_model: str | None = None
    judge_model: str | None = None
    openai_api_key: SecretStr | None = Field(default=None, validation_alias=AliasChoices("OPENAI_API_KEY"))
    openai_base_url: str | None = Field(default=None, validation_alias=AliasChoices("OPENAI_BASE_URL"))
    model_timeout: float = Field(default=120, gt=0)
    model_retries: int = Field(default=3, ge=0)
    model_temperature: Annotated[float, Field(ge=0, le=2)] | Literal["none"] = 0
    model_reasoning_effort: str | None = None
    ingest_model_calls: int = Field(default=20, ge=0)
    vision: bool = False
    page_chars: int = Field(default=16_000, ge=1_000)

    scholar: Literal["semantic_scholar", "openalex"] | None = None
    scholar_api_key: SecretStr | None = None
    scholar_url: str | None = None

    max_steps: int = Field(default=40, gt=0)
    max_seconds: float = Field(default=600, gt=0)
    max_tokens: int = Field(default=200_000, gt=0)

    allowed_sites: StringList | None = None
    chromium: Path | None = None
    chromium_args: StringList = Field(default_factory=list)
    headless: bool = True
    cdp_url: str | None = None
    proxy: SecretStr | None = None
    locale: str | None = None
    page_timeout: float = Field(default=30, gt=0)
    download_megabytes: float = Field(default=500, gt=0)
    download_timeout: float = Field(default=120, gt=0)
    browser_idle_seconds: float = Field(default=600, gt=0)

    retriever: str | None = None
    extractor: str | None = None
    planner: str | None = None
    executor: str | None = None
    policy: str | None = None
    guard: str | None = None
    verifier: str | None = None
    loop_detector: str | None = None
    checker: str | None = None
    terminator: str | None = None
    assistant_roles: StringList = Field(default_factory=list)

    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    log_json: bool = False

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else get_localzone()

    @field_validator("home", "chromium")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("access", "log_level", "model_temperature", "model_reasoning_effort", "scholar", mode="before")
    @classmethod
    def _normalise_case(cls, value: object) -> object:
        return value.strip().lower().replace("-", "_") if isinstance(value, str) else value

    @field_validator("allowed_sites", "excluded_sites", "chromium_args", "assistant_roles", mode="before")
    @classmethod
    def _parse_list(cls, value: object) -> object:
        """Parses a variable's text: a JSON list, Chromium flags, or items between commas, semicolons or spaces."""
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith('["'):
            return json.loads(value)
        # A Chromium flag's own value may hold commas and spaces.
        separator = r"\s+(?=--)" if value.lstrip().startswith("--") else r"[,;\s]+"
        return [piece for piece in re.split(separator, value.strip()) if piece]

    @field_validator("allowed_sites", "excluded_sites")
    @classmethod
    def _require_hosts(cls, sites: list[str] | None) -> list[str] | None:
        for site in sites or []:
            if not re.fullmatch(r"[\w.:\[\]-]+", site_of(site.removeprefix("*.")) or ""):
                raise ValueError(f"{site!r} is not a host, such as shop.example or localhost:8000")
        return sites

    @field_validator("openai_base_url", "cdp_url", "scholar_url")
    @classmethod
    def _require_whole_url(cls, url: str | None) -> str | None:
        if url and (urlsplit(url).scheme not in ("http", "https", "ws", "wss") or not site_of(url)):
            raise ValueError("it must be a whole URL, such as http://localhost:8000")
        return url

    @field_validator("database_url", "chroma_url")
    @classmethod
    def _require_server_scheme(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        """An empty keyword switches off a server that the environment names."""
        schemes = ("postgresql://", "postgres://") if info.field_name == "database_url" else ("http://", "https://")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError(f"it must start with {' or '.join(schemes)}")
        return url or None

    @field_validator("timezone")
    @classmethod
    def _require_known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone, such as Europe/Paris") from None


def env_var_name(setting: str) -> str:
    """Returns the name of a setting's environment variable."""
    return setting.upper() if setting.lower().startswith("openai_") else f"ASUSUAL_{setting.upper()}"


def load_settings(**given: Any) -> Settings:
    """Returns the settings from keywords, the environment and `.env`. A keyword that is None counts as unset."""
    for name in given.keys() - Settings.model_fields.keys():
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        raise SettingsError(f"There is no setting {name!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
    try:
        given = {name: value for name, value in given.items() if value is not None}
        return Settings(_env_file=ENV_FILE, _env_file_encoding=_detect_encoding(ENV_FILE), **given)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"The setting {env_var_name(str(first['loc'][0]))} cannot be used: {cause}.") from None
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{ENV_FILE} cannot be read: {error}. Save it as UTF-8 text.") from None


def _detect_encoding(path: Path) -> str:
    """Windows editors and PowerShell save `.env` with a byte-order mark, as UTF-16 or in their own code page."""
    raw = path.read_bytes() if path.is_file() else b""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        raw.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


SAVED_SETTINGS_FILE = "settings.json"
CONNECTION_SETTINGS = ("model", "openai_base_url", "openai_api_key")
# The settings that each run reads afresh, so that a change takes effect without a restart.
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


def read_saved_settings(home: Path) -> dict[str, Any]:
    """Returns the settings that the web page saved in a home folder, if any."""
    path = home / SAVED_SETTINGS_FILE
    try:
        # Unlike `Path.is_file`, this treats an unreadable home as empty. Opening the memory gives a better error.
        return _validate_saved(dict(json.loads(path.read_bytes()))) if os.path.isfile(path) else {}  # noqa: PTH113
    except (OSError, ValueError, TypeError, SettingsError) as error:
        cause = str(error).rstrip(".")
        raise SettingsError(f"{path} cannot be used: {cause}. Delete it, and save the settings again.") from None


def write_saved_settings(home: Path, saved: Mapping[str, Any]) -> None:
    """Replaces the saved settings atomically. Only its owner can read the file, since it may hold an API key."""
    saved = _validate_saved(saved)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as folder:
            draft = Path(folder) / SAVED_SETTINGS_FILE
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(saved, indent=2), encoding="utf-8")
            draft.replace(home / SAVED_SETTINGS_FILE)
    except OSError as error:
        raise SettingsError(f"The settings cannot be saved in {home}: {error.strerror}.") from None


def apply_saved_settings(given: Settings, saved: Mapping[str, Any] | None = None) -> Settings:
    """Fills in what `given` leaves unset from `saved`, which by default is what its home folder holds."""
    saved = read_saved_settings(given.home) if saved is None else _validate_saved(saved)
    update = {name: saved[name] for name in RUN_SETTINGS if name in saved and name not in given.model_fields_set}
    saved_url = saved.get("openai_base_url")
    if saved.get("model") and not explicit_model_settings(given) and given.openai_base_url in (None, saved_url):
        update |= {"model": saved["model"], "openai_base_url": saved_url}
        # A key is sent only to the server that it was given with.
        if not (given.openai_api_key and given.openai_base_url == saved_url):
            update["openai_api_key"] = SecretStr(key) if (key := saved.get("openai_api_key")) else None
    return given.model_copy(update=update)


def explicit_model_settings(settings: Settings) -> list[str]:
    """Returns the names of the model settings that are set.

    If there are any, a saved connection is ignored, as it would send those models' calls to another server.
    """
    roles = [name for name in Settings.model_fields if name.endswith("_model")]
    chosen = [name for name in roles if (getattr(settings, name) or "none").strip().lower() != "none"]
    return ["model", *chosen] if settings.model else chosen


def _validate_saved(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the entries that may be saved, each converted to its setting's type. Others are dropped."""
    known = {name: saved[name] for name in (*CONNECTION_SETTINGS, *RUN_SETTINGS) if saved.get(name) is not None}
    checked = load_settings(**known) if known else None
    return {name: value if name == "openai_api_key" else getattr(checked, name) for name, value in known.items()}
