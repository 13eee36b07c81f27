import pytest

from asusual.memory.store_registry import StoreRegistry

from support.resolving import WARES, Person, on_tools, shopping


@pytest.fixture
def person(settings, embedder):
    stores = StoreRegistry(settings, embedder)
    yield Person(stores.user("sam"), embedder)
    stores.close()


@pytest.fixture
def handy(person):
    """Sorts by price, ticks a matt finish and keeps things in favourites."""
    return person.did(on_tools(*(shopping(ware, finish="Matt") for ware in WARES)))
