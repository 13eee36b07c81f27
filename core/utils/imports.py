"""Loading a slow module on first use from async code."""

import asyncio
import threading
from importlib import import_module

# Two threads that enter a package with circular imports at once may be given half-initialised modules.
_importing = threading.Lock()


async def preload(module: str) -> None:
    """Imports the module in a thread, so that an `import` statement that follows does not block the event loop."""

    def load() -> None:
        with _importing:
            import_module(module)

    await asyncio.to_thread(load)
