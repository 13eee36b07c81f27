import os
import sys
import tempfile
import uuid

import pytest
from hypothesis import settings as hypothesis_settings

from asusual.core.settings import Settings, load_settings
from asusual.core.utils.telemetry import OPT_OUT_VARIABLES
from asusual.evals.bench.load.servers import TempChroma, TempPostgres
from asusual.evals.sites.app_server import AppServer
from asusual.tools.browser.cdp import connection

from support.shared_chromium import SharedChromium

MIN_TEMP_BYTES = 6 * 2**30
CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    # With no GPU, Chromium emulates one, which takes a quarter of its CPU time.
    "--disable-gpu",
    "--disable-software-rasterizer",
]

# No test may reach a real model, a tracer or the developer's own home.
for name in [name for name in os.environ if name.startswith(("ASUSUAL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_"))]:
    if name != "ASUSUAL_CHROMIUM":
        del os.environ[name]
os.environ.update(OPT_OUT_VARIABLES)
os.environ.update(ASUSUAL_CHROMIUM_ARGS=" ".join(CHROMIUM_FLAGS), ASUSUAL_TIMEZONE="UTC", ASUSUAL_HEADLESS="true")

# Container images often turn the bytecode cache off. Each process that a test starts would then compile its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# SQLite and Chromium write and sync many small files, which is quicker in memory.
if sys.platform == "linux" and "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK):
    memory_disk = os.statvfs("/dev/shm")
    if memory_disk.f_bavail * memory_disk.f_frsize > MIN_TEMP_BYTES and not memory_disk.f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = "/dev/shm"

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis_settings.register_profile("fuzz", derandomize=False, max_examples=3000, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASUSUAL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module")
def shared_chromium():
    shared = SharedChromium(CHROMIUM_FLAGS)
    yield shared
    shared.stop()


@pytest.fixture(autouse=True)
def use_shared_chromium(request, shared_chromium, monkeypatch):
    if request.node.get_closest_marker("own_chromium"):
        shared_chromium.stop()
    else:
        monkeypatch.setattr(connection, "_launch_or_attach", shared_chromium.launch_or_attach)


@pytest.fixture
def settings(home):
    return load_settings()


@pytest.fixture
def agent(home):
    from asusual import Agent

    with Agent(allowed_sites=["127.0.0.1"]) as agent:
        yield agent


@pytest.fixture(scope="session")
def embedder():
    from asusual.tools.embedder import Embedder

    return Embedder(Settings.model_fields["embedder"].default)


@pytest.fixture(scope="session")
def running_shop():
    with AppServer("shop") as shop:
        yield shop


@pytest.fixture
def shop(running_shop):
    """The real shop, with nothing in its basket, wish list or orders."""
    running_shop.reset()
    return running_shop


@pytest.fixture(scope="session")
def postgres():
    import psycopg

    with TempPostgres() as server:
        # The tests crash the server, but never the machine.
        with psycopg.connect(server.url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")
            connection.execute("SELECT pg_reload_conf()")
        yield server


@pytest.fixture(scope="session")
def chroma():
    with TempChroma() as server:
        yield server


@pytest.fixture
def database(postgres, monkeypatch):
    """An empty database, named in the environment."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("ASUSUAL_DATABASE_URL", postgres.url_of(name))
    yield postgres.url_of(name)
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def servers(database, chroma, monkeypatch):
    monkeypatch.setenv("ASUSUAL_CHROMA_URL", chroma.url)


@pytest.fixture(params=["embedded", "servers"])
def engine(request):
    """Runs a test once on files and once on PostgreSQL with Chroma's server."""
    if request.param == "servers":
        request.getfixturevalue("servers")
    return request.param
