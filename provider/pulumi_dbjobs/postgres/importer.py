"""cron entries as job files."""

from ..core.errors import Refused
from ..core.importer import Importer, Need, Values
from ..core.platform import Found
from .catalog import NEVER_FIRES, Entries, Entry
from .client import Client, Statement
from .month_end import misfires
from .names import split_role
from .schedules import from_cron

_ELSEWHERE = """SELECT jobid FROM cron.job
WHERE nodeport <> current_setting('port')::int OR nodename NOT IN ('localhost', '127.0.0.1', '::1', '')
  AND nodename NOT LIKE '/%%'
  AND nodename IS DISTINCT FROM (SELECT setting FROM pg_settings WHERE name = 'cron.host')"""


class CronImporter(Importer[list[Entry]]):
    def __init__(self, client: Client, catalog: Entries) -> None:
        super().__init__(client, catalog)
        self._on_other_nodes = {row["jobid"] for row in client.run(Statement(_ELSEWHERE))[0]}

    def vendor(self, job: Found[list[Entry]]) -> str | None:
        return "the hosting service" if job.native[0].owner in ("rdsadmin", "azuresu", "cloudsqladmin") else None

    def job(self, job: Found[list[Entry]], need: Need) -> Values:
        entry, *others = job.native
        if entry.owner != self.catalog.facts.role and not self.catalog.facts.is_superuser:
            raise Refused(f"it belongs to {entry.owner}, and only that role or a superuser can change it", "owner")
        if entry.never_fires:
            raise Refused(f"'{entry.cron}' {NEVER_FIRES}", "schedule")
        named = self.catalog.by_name(job.name)
        if others or not named or named.ids != job.ids:
            raise Refused("several entries have this name; rename all but one", "name")
        if entry.id in self._on_other_nodes:
            raise Refused("it runs on another server", "nodename")
        try:
            schedule = from_cron(entry.cron).fields()
        except Refused as refusal:
            raise Refused(str(refusal), "schedule") from None
        if misfires(entry.cron, self.client.server.zone):
            # In words, it would be corrected on adoption.
            schedule = {"cron": entry.cron}
        values = {"enabled": entry.active, "owner": entry.owner, "database": entry.database}
        owner = split_role(job.name)[1] or self.catalog.facts.role
        defaults = {"enabled": True, "owner": owner, "database": self.client.server.database}
        return {key: value for key, value in values.items() if value != defaults[key]} | {
            "schedule": schedule,
            "sql": entry.text,
        }


IMPORTER = CronImporter
