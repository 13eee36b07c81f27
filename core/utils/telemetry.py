"""Switches off the dependencies' telemetry, version checks and changes to the host's process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

OPT_OUT_VARIABLES = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_CLOUD_HINTS": "false",
    "BROWSER_USE_CALCULATE_COST": "false",
    "BROWSER_USE_SETUP_LOGGING": "false",
    "BROWSER_USE_DISABLE_EXTENSIONS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "MEM0_TELEMETRY": "False",
}
_NO_DOTENV = "PYTHON_DOTENV_DISABLED"


@contextmanager
def without_telemetry() -> Iterator[None]:
    """Sets the opt-out variables. Import browser-use, Chroma, fastembed and Ray inside it: they read them then."""
    os.environ.update(OPT_OUT_VARIABLES)
    # Some load a `.env` into the process on import. The host's own later loading must still work.
    before = os.environ.get(_NO_DOTENV)
    os.environ[_NO_DOTENV] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_NO_DOTENV, None)
        else:
            os.environ[_NO_DOTENV] = before
