"""Connections to one server, shared between threads."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from .errors import DbJobsError, TryAgain
from .platform import Catalog, Client, Kind, Platform
from .server import CALL_TIMEOUT_SECONDS, ServerSpec

T = TypeVar("T")

RETRY_PAUSES_SECONDS = (0.05, 0.25, 1.0, 3.0)


class NoFreeConnection(TryAgain):
    """The server, the database or the login has all the connections that it may."""


class Session:
    def __init__(self, platform: Platform, server: ServerSpec) -> None:
        self.platform = platform
        self.server = server
        self._idle: list[Client] = []
        self._busy = 0
        # Once a limit is met we make do with one connection, since the login's own jobs may need the others.
        self._is_crowded = False
        self._pool = threading.Condition()
        self._sign_in = threading.Lock()
        self._sign_in_error: DbJobsError | None = None
        self._snapshots: dict[str, Catalog[Any]] = {}
        self._snapshot_lock = threading.Lock()

    def run(self, work: Callable[[Any], T]) -> T:
        """Calls `work` with a client. It may be called again, so it starts by looking at the server."""
        pauses, aftermath = list(RETRY_PAUSES_SECONDS), DbJobsError.aftermath
        while True:
            try:
                return self.attempt(work)
            except DbJobsError as error:
                aftermath = error.aftermath if error.aftermath.text else aftermath
                if pauses and isinstance(error, TryAgain):
                    time.sleep(pauses.pop(0))
                elif aftermath.text:
                    failure = DbJobsError(f"{str(error).rstrip('.')}. {aftermath.text}")
                    failure.aftermath = aftermath
                    raise failure from None
                else:
                    raise

    def change(self, work: Callable[[Any], T]) -> T:
        try:
            return self.run(work)
        finally:
            self._snapshots.clear()

    def snapshot(self, kind: Kind[Any, Any], client: Client) -> Catalog[Any]:
        """Every object of a kind, read once. For refresh only: a write looks at the server again."""
        with self._snapshot_lock:
            catalog = self._snapshots.get(kind.name)
            if catalog is None:
                catalog = self._snapshots[kind.name] = kind.fetch(client, None)
            return catalog

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def attempt(self, work: Callable[[Any], T]) -> T:
        client = self._take_client()
        try:
            result = work(client)
        except BaseException:
            # Closing also rolls back whatever the failure left open.
            self._give_back(client, keep=False)
            raise
        self._give_back(client, keep=True)
        return result

    def _take_client(self) -> Client:
        while True:
            with self._pool:
                # Not for ever: the work that holds the connection may itself be waiting for this.
                self._pool.wait_for(lambda: self._idle or not (self._is_crowded and self._busy), CALL_TIMEOUT_SECONDS)
                self._busy += 1
                if self._idle:
                    return self._idle.pop()
            try:
                return self._connect()
            except BaseException as error:
                with self._pool:
                    self._busy -= 1
                    self._is_crowded |= isinstance(error, NoFreeConnection)
                    self._pool.notify_all()
                    if not (isinstance(error, NoFreeConnection) and (self._busy or self._idle)):
                        raise

    def _give_back(self, client: Client, *, keep: bool) -> None:
        with self._pool:
            self._busy -= 1
            self._pool.notify_all()
            if keep and not (self._is_crowded and (self._busy or self._idle)):
                self._idle.append(client)
                return
        client.close()

    def _connect(self) -> Client:
        # One failure stands for all: a wrong password tried once per job would lock the account.
        with self._sign_in:
            if self._sign_in_error:
                raise DbJobsError(str(self._sign_in_error))
            try:
                return self.platform.connect(self.server)
            except TryAgain:
                raise
            except DbJobsError as error:
                self._sign_in_error = error
                raise
