"""A pytest plugin that marks the slow tests, runs them first, and caches work that many tests would repeat."""

import gc
import inspect
import ssl
from collections import Counter
from functools import cache
from types import CodeType

import pytest

from support.paths import TESTS

# A test is slow if its code, or that of its fixtures and helpers, uses one of these names. Each starts a process.
# A test that starts one in some other way is marked by hand.
SLOW_NAMES = {
    *("subprocess", "runpy", "AppServer", "TempPostgres", "TempChroma"),
    *("launch_chromium", "open_browser", "Recorder", "evaluate"),
    *("run", "arun", "astream", "ainvoke", "resume", "build_graph"),
}


def pytest_configure():
    # The libraries hold a million objects, which the collector would scan again and again.
    gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # Every test has `shared_chromium`, which launches nothing until a browser is opened.
        definitions = item._fixtureinfo.name2fixturedefs
        fixtures = [each[-1].func for name, each in definitions.items() if name != "shared_chromium"]
        on_servers = hasattr(item, "callspec") and any(_is_servers(each) for each in item.callspec.params.values())
        if on_servers or any(_starts_a_process(function) for function in (item.function, *fixtures)):
            item.add_marker("slow")
    # The workers end together if the quick files are left until last.
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    total = Counter(item.path for item in items)
    items.sort(key=lambda item: -slow[item.path] / total[item.path])


@pytest.fixture(scope="session", autouse=True)
def cached_vectors_and_certificates():
    """The real embedder embeds each text once, and the system's certificates are parsed once."""
    import numpy as np

    from asusual.tools import embedder

    embed, vectors = embedder._embed_in_batches, {}

    def embed_once(model, texts):
        if new := [text for text in texts if (model, text) not in vectors]:
            vectors.update(zip([(model, text) for text in new], embed(model, new), strict=True))
        return np.stack([vectors[model, text] for text in texts])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedder, "_embed_in_batches", embed_once)
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield


def _is_servers(parameter):
    """The value with which fixtures such as `engine` ask for PostgreSQL and Chroma's server."""
    return isinstance(parameter, str) and parameter == "servers"


@cache
def _starts_a_process(function):
    pending, seen = [function], set()
    while pending:
        current = inspect.unwrap(pending.pop())
        if current in seen:
            continue
        seen.add(current)
        if inspect.isclass(current):
            pending += filter(inspect.isfunction, vars(current).values())
        elif current.__code__.co_filename.startswith(str(TESTS)):
            names = _names_in(current.__code__)
            if names & SLOW_NAMES:
                return True
            used = map(current.__globals__.get, names)
            pending += [each for each in used if inspect.isfunction(each) or inspect.isclass(each)]
    return False


def _names_in(code):
    """The globals and attributes that it uses, and its strings, which include the names of commands."""
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}.union(*inner)
