"""All that we use of Pulumi's SDK beyond its public API. Each part is done without, should the SDK rename it."""

import asyncio
import sys
from contextlib import suppress
from importlib import import_module
from itertools import pairwise

_RENAMED = (ImportError, AttributeError)


def start_registrations() -> None:
    """Gives the event loop a turn, with the function that every generated Pulumi SDK uses for that.

    If no registration has started when the program ends, Pulumi's SDK waits for the outputs instead, in time that grows
    with the square of their number.
    """
    if isinstance(asyncio.get_event_loop(), asyncio.BaseEventLoop):
        with suppress(*_RENAMED):
            import_module("pulumi.runtime.sync_await")._sync_await(asyncio.sleep(0))


def engine_address() -> str | None:
    """Pulumi gives it on the command line. A program inside an Automation API script has it only in the SDK."""
    address = dict(pairwise(sys.orig_argv)).get("--engine")
    with suppress(*_RENAMED):
        return address or str(import_module("pulumi.runtime.settings").get_engine().Log._channel.target().decode())
    return None
