"""Jobs as job files, with their scheduled jobs and schedules. Only what the server has confirmed is written down."""

from datetime import timedelta
from functools import cached_property

from ..core.errors import Refused, refused_at
from ..core.importer import Importer, Need, Values
from ..core.mark import Holder, Mark
from ..core.odbc import Row
from ..core.platform import Found
from ..schedule.intervals import duration_text
from .catalog import Native, Snapshot, is_part
from .decoding import Decoder
from .layout import JOBS, LINKS, SCHEDULES, Table, is_enabled
from .native_timing import as_words
from .notes import digest, note
from .scratch import Scratch
from .text import SCRATCH, description_text, split_command, split_description


class AseImporter(Importer[Native]):
    """What it proves goes into the catalog's `proofs`, so that the files can be compared with the rows."""

    catalog: Snapshot

    def vendor(self, job: Found[Native]) -> str | None:
        return "dbjobs, as a scratch job that a kill left behind" if job.name.startswith(SCRATCH) else None

    def notes(self) -> list[str]:
        made = (
            f"To see how this server stores settings, scratch objects called '{SCRATCH}...' were made and dropped. "
            "None of them ran."
        )
        return [made] if self.client.scratch_rows else []

    def job(self, job: Found[Native], need: Need) -> Values:
        row = job.native.row
        for table in filter(self.client.layout.unsettled, (JOBS, LINKS)):
            raise Refused(f"its settings cannot be read, as {self.client.layout.advice(table)}")
        self._check_unique(JOBS, row)
        description = self._description(JOBS, row)
        timeout, flags = self._settings(JOBS, row)
        self.catalog.proofs |= note(JOBS, row, {"timeout": timeout, "properties": flags})
        scheduled = []
        for index, link in enumerate(links := self.catalog.links(JOBS, row)):
            with refused_at("scheduledJobs", index):
                scheduled.append(self._scheduled_job(link, timeout, need))
        is_off = bool(links) and not any(map(is_enabled, links))
        database, sql = split_command(self.catalog.command(row))
        values = _present(description=description, database=database, **_as_written(timeout, flags))
        values |= {"enabled": False} if is_off else {}
        for link, each in zip(links, scheduled, strict=True):
            each |= {} if is_off or is_enabled(link) else {"enabled": False}
        return values | _present(scheduledJobs=scheduled, sql=sql)

    def _scheduled_job(self, link: Row, job_timeout: int | None, need: Need) -> Values:
        timeout, flags = self._settings(LINKS, link)
        server = (link["server"] or "").strip()
        server = "" if server == self.catalog.own_name else server
        self.catalog.proofs |= note(LINKS, link, {"timeout": timeout, "properties": flags, "server": digest(server)})
        schedule = self.catalog.rows[SCHEDULES].get(link["schedule"])
        if schedule is None or is_part(schedule):
            raise Refused("it is missing, or is part of a managed job or schedule; give this job its own", "schedule")
        with refused_at("schedule"):
            key = need("schedules", self.catalog.found(schedule), lambda: self._schedule(schedule))
        own = _as_written(None if timeout == job_timeout else timeout, flags)
        return {"name": link["name"], "schedule": key} | _present(server=server, **own)

    def _schedule(self, row: Row) -> Values:
        self._check_unique(SCHEDULES, row)
        self._check_as_ours(SCHEDULES, row)
        description = self._description(SCHEDULES, row)
        words, timing = as_words(self._decoder.timing(row), self.catalog.now.date())
        self.catalog.proofs |= note(SCHEDULES, row, {"timing": timing})
        return _present(description=description) | words

    def _settings(self, table: Table, row: Row) -> tuple[int | None, str]:
        self._check_as_ours(table, row)
        with refused_at("timeout"):
            timeout = self._decoder.minutes(table, row)
        with refused_at("properties"):
            return timeout, self._decoder.flags(table, row)

    def _check_as_ours(self, table: Table, row: Row) -> None:
        ours = self._scratch.plain(table)
        for column, advice in (("owner", "import it as its owner, or "), ("locale", "")):
            if row.get(column) != ours.get(column):
                raise Refused(
                    f"it is stored as {row[column]!r}, and a {table.noun} made from the files would have "
                    f"{ours[column]!r}; {advice}{_BY_HAND}",
                    column,
                )

    def _check_unique(self, table: Table, row: Row) -> None:
        if len(self.catalog.namesakes(table, row["name"])) > 1:
            raise Refused(f"another {table.noun} is also called '{row['name']}'; rename one", "name")

    def _description(self, table: Table, row: Row) -> str:
        description = split_description(row["description"])[0]
        if description_text(description, None) != (row["description"] or "").strip(" "):
            raise Refused(
                f"deploying would store its commas, line breaks or '%' another way; {_BY_HAND}", "description"
            )
        mark = Mark(self.stack, (Holder("0" * 8, "0" * 8),))
        mark = mark.with_shortest_hold() if table is JOBS else mark
        size = len(description_text(description, mark).encode())
        if (excess := size - self.client.layout.column_bytes(table, "description")) > 0:
            raise Refused(f"it leaves no room for the ownership mark; shorten it by {excess} bytes", "description")
        return description

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(self.client, self.catalog, f"import {self.stack}")

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._scratch)


_BY_HAND = "declare it yourself, with `adopt: true`"


def _as_written(minutes: int | None, flags: str) -> Values:
    return {"timeout": minutes and duration_text(timedelta(minutes=minutes)), "properties": flags and flags.split(":")}


def _present(**values: object) -> Values:
    return {key: value for key, value in values.items() if value}


IMPORTER = AseImporter
