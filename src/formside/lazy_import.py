"""Imports what takes long, such as an SDK, when it is first needed and off the event loop."""

import asyncio
import threading
from importlib import import_module
from types import ModuleType

_import_lock = threading.Lock()  # two threads in the same circular imports can each see a half-made module


async def import_in_thread(name: str) -> ModuleType:
    def load() -> ModuleType:
        with _import_lock:
            return import_module(name)

    return await asyncio.to_thread(load)
