"""The REST calls of a first deployment, as the code that deploys makes them."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from urllib.parse import quote

from ..core.operations import Scripted
from ..core.platform import Fields
from .client import Collection
from .server import Server

_SEGMENTS = {
    "jobs": ["jobs"],
    "job_steps": ["jobs", "steps"],
    "job_target_groups": ["targetGroups"],
    "job_credentials": ["credentials"],
}
_HEADING = "# Each startTime is the next run as of now. Sent after that time, it would start the job at once."


class _Recorder:
    """Stands in for the client, and for the catalog of an empty agent."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.now = datetime.now(UTC)
        self.calls: list[str] = []
        self._written: dict[tuple[str, ...], Fields] = {}

    def by_name(self, name: str) -> None:
        return None

    def fetched_besides(self, name: str) -> list[None]:
        return []

    def not_repeating_after(self, time: datetime | None) -> AbstractContextManager[None]:
        return nullcontext()

    def waiting_out_quotas(self) -> AbstractContextManager[None]:
        return nullcontext()

    def all(self, collection: Collection) -> list[Fields]:
        return []

    def get(self, collection: Collection, *names: str) -> Fields | None:
        return self._written.get((collection, *names))

    def put(self, collection: Collection, *names: str, properties: Fields) -> Fields:
        path = "".join(f"/{part}/{quote(name)}" for part, name in zip(_SEGMENTS[collection], names, strict=True))
        self._record(path, {"properties": properties})
        self._written[collection, *names] = written = {"properties": properties}
        return written

    def put_agent(self, body: Fields, is_done: object) -> None:
        self._record("", body)

    def _record(self, path: str, body: Fields) -> None:
        text = json.dumps(body, indent=2, ensure_ascii=False)
        self.calls.append(f"PUT {quote(self.server.agent)}{path}?api-version=2025-01-01\n{text}")


def script(server: Server, objects: Sequence[Scripted]) -> str:
    recorder = _Recorder(server)
    for each in objects:
        each.kind.write(recorder, recorder, None, each.expected, each.mark)
    return "\n\n".join([_HEADING, *recorder.calls])
