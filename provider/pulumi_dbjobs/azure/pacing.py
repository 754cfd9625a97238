"""Keeps all threads together within Azure's request quotas, and bounds the waits that Azure asks for."""

import threading
import time
from collections.abc import Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

LONGEST_WAIT_SECONDS = 60
_READERS = 8
_LOW_QUOTA = _READERS + 2
"""Leaves room for the requests that are under way."""
_REFILLS_PER_SECOND = {"reads": 25, "writes": 10, "deletes": 10}

_lock = threading.Lock()
_next_turn = dict.fromkeys(_REFILLS_PER_SECOND, 0.0)


def pace(headers: MutableMapping[str, str], patience: timedelta) -> None:
    """Takes each reply's headers, before the SDK decides on a retry."""
    if asked := headers.get("Retry-After"):
        longest = max(LONGEST_WAIT_SECONDS, int(patience.total_seconds()))
        headers["Retry-After"] = str(min(int(asked), longest) if asked.isdigit() else LONGEST_WAIT_SECONDS)
    for quota, rate in _REFILLS_PER_SECOND.items():
        left = headers.get(f"x-ms-ratelimit-remaining-subscription-{quota}", "")
        if left.isdigit() and int(left) < _LOW_QUOTA:
            with _lock:
                now = time.monotonic()
                turn = _next_turn[quota] = max(now, _next_turn[quota]) + 1 / rate
            time.sleep(turn - now)


def several_at_once(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_READERS) as readers:
        return list(readers.map(read, items))
