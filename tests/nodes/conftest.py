import pytest

from asusual.memory.store_registry import StoreRegistry

from support.resolving import WARES, Resolver, on_tools, shopping


@pytest.fixture
def resolver(settings, embedder):
    stores = StoreRegistry(settings, embedder)
    yield Resolver(stores.user("sam"), embedder)
    stores.close()


@pytest.fixture
def tool_shopper(resolver):
    """Sorts by price, ticks a matt finish and keeps things in favourites."""
    return resolver.learn(on_tools(*(shopping(ware, finish="Matt") for ware in WARES)))
