"""The servers that a provider reaches: its own, and those that the state still has resources on."""

import threading

from .errors import DbJobsError, NoDriver
from .platform import server_from
from .server import ServerSpec
from .session import Session
from .state import State
from .stored import StateReader, Stored


class Servers:
    def __init__(self, own: Session, stack: StateReader) -> None:
        self.own = own
        self._stack = stack
        self._others: dict[str, Session] = {}
        self._by_place: dict[tuple[str, str], Stored] = {}
        self._by_token: dict[str, Session] = {}
        self._lock = threading.Lock()

    def stored(self, state: State) -> Stored | None:
        """The resource that has these inputs or outputs."""
        stack = self._stack.get()
        with self._lock:
            if not self._by_place:
                resources = (*stack.replaced, *stack.current)
                self._by_place = {(each.inputs.identity, each.outputs.address): each for each in resources}
        return self._by_place.get((state.identity, state.address))

    def session_of(self, stored: Stored) -> Session:
        """With the settings that the resource was deployed with."""
        session = self._session(server_from(stored.server_settings)[1], stored.outputs.address)
        self._by_token[stored.outputs.tracked.token] = session
        return session

    def session_to_delete(self, state: State) -> Session:
        """After `--refresh --run-program`, Pulumi sends a moved job's delete to its new server entry."""
        return self._by_token.get(state.tracked.token) or self.session_at(state.address)

    def session_at(self, address: str) -> Session:
        """With this entry's settings. Before 3.208, Pulumi overwrites the old ones when the address changes."""
        return self._session(self.own.server, address)

    def _session(self, settings: ServerSpec, address: str) -> Session:
        if not (server := settings.at(address)):
            raise DbJobsError(f"no server entry leads to {address} any more. {_way_out(address)}")
        if (address, server.login) == (self.own.server.address, self.own.server.login):
            return self.own
        with self._lock:
            return self._others.setdefault(repr(server.settings()), Session(self.own.platform, server))

    def close(self) -> None:
        for session in (self.own, *self._others.values()):
            session.close()


def reach(session: Session) -> Session:
    """Signs in to a server that the state has resources on."""
    try:
        session.run(lambda _: None)
    except NoDriver:
        raise
    except DbJobsError as error:
        raise DbJobsError(f"{str(error).rstrip('.')}. {_way_out(session.server.address)}") from None
    return session


def _way_out(address: str) -> str:
    return f"If that server is gone for good, run `dbjobs forget {address}`."
