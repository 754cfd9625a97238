"""Agent jobs as job files."""

from ..core.compare import timing_of
from ..core.errors import DbJobsError, Refused
from ..core.importer import Importer, Need, Values
from ..core.odbc import having
from ..core.platform import Expected, Found, Tracked
from ..importing.passwords import passwords_in, with_passwords
from .catalog import JobRows, Jobs
from .client import Client
from .generated import RESERVED
from .limits import ANALYSIS
from .observe import observe_job, observe_targets
from .operator_kind import OperatorDefinition
from .platform import PLATFORM
from .schedule_rows import PRIVATE_TAG, SHARED_TAG, ScheduleRow
from .specs import LOCAL, TSQL, JobDefinition, Ssis
from .ssis import MISSING_REFERENCE, define_ssis, observe_ssis
from .steps import GO_TO, IN_FULL, PAST_THE_END
from .vendors import vendor_of

_OPERATOR = PLATFORM.kind("Operator")
_UNSEEN = "SELECT job_id, step_name FROM msdb.dbo.sysjobsteps WHERE additional_parameters <> N'';"


class AgentImporter(Importer[JobRows]):
    catalog: Jobs

    def __init__(self, client: Client, catalog: Jobs) -> None:
        super().__init__(client, catalog)
        # Only a sysadmin can read this column, and adopting leaves it alone.
        rows = having("step_name", client.query(_UNSEEN)) if catalog.facts.sysadmin else []
        # Nor can anyone else deploy operators, so for them the jobs only name theirs.
        self._operators = _OPERATOR.fetch(client, None) if catalog.facts.sysadmin and catalog.operators else None
        self._with_parameters = {str(row["job_id"]).upper(): row["step_name"] for row in rows}

    def vendor(self, job: Found[JobRows]) -> str | None:
        return vendor_of(job.name, job.native.steps)

    def job(self, job: Found[JobRows], need: Need) -> Values:
        rows = job.native
        self._check(rows)
        nothing = Expected(JobDefinition(name=job.name, enabled=True, steps=[]), {}, Tracked(""))
        live = observe_job(rows, nothing).fields()
        values: Values = {key: live[key] for key in ("description", "category", "startStep") if key in live}
        if not live["enabled"]:
            values["enabled"] = False
        if rows.job["owner"] not in (None, self.catalog.facts.login):
            values["owner"] = rows.job["owner"]
        if "notify" in live:
            values["notify"] = self._notify(live["notify"], need)
        if live.get("targets"):
            values["targets"] = {"servers": live["targets"]}
        if schedules := [self._schedule(row, job.name, need) for row in rows.schedules]:
            values["schedule"] = schedules[0] if len(schedules) == 1 else schedules
        return values | _steps(live["steps"], rows)

    def _check(self, rows: JobRows) -> None:
        if rows.job["delete_level"]:
            raise Refused(
                "once it has deleted itself, a deployment would create it and run it again. Let it finish, or clear "
                "'Automatically delete job'",
                "deletesItself",
            )
        if not rows.servers:
            raise Refused("it has no server, so it never runs, and deploying would give it one", "targets")
        if step := self._with_parameters.get(rows.id):
            raise Refused("job files have no key for it", f"steps[{step}]", "additional_parameters")
        if generated := next((row["step_name"] for row in rows.steps if row["step_name"].startswith(RESERVED)), None):
            raise Refused(
                "dbjobs generated it; declare the job with `after` or `primaryOnly` and `adopt`", f"steps[{generated}]"
            )

    def _schedule(self, row: ScheduleRow, job_name: str, need: Need) -> str | Values:
        if "columns" in row.entry:
            raise Refused(row.entry["summary"], f"schedule[{row.name}]")
        if row.uid.startswith((PRIVATE_TAG, SHARED_TAG)):
            raise Refused("a stack manages it; give this job a schedule of its own", f"schedule[{row.name}]")
        values = timing_of(row.entry) | ({} if row.enabled else {"enabled": False})
        if row.job_count > 1:
            return need("schedules", Found((row.family,), row.name, None, [row]), values)
        return values if row.name == job_name else {"name": row.name} | values

    def _notify(self, notify: Values, need: Need) -> str | Values:
        short: Values = {}
        for channel, value in notify.items():
            if isinstance(value, dict):
                value = value | {"operator": self._operator(value["operator"], need)}
            short[channel] = value["operator"] if isinstance(value, dict) and len(value) == 1 else value
        return short["email"] if list(short) == ["email"] and isinstance(short["email"], str) else short

    def _operator(self, name: str, need: Need) -> str:
        found = self._operators.by_name(name) if self._operators else None
        if found is None:
            return name
        nothing = Expected(OperatorDefinition(name=name, enabled=True), {}, Tracked(""))
        fields = _OPERATOR.observe(found, nothing).fields()
        values = {key: value for key, value in fields.items() if key != "name" and (key, value) != ("enabled", True)}
        return need("operators", found, values, optional=True) or name


def _steps(observed: list[Values], rows: JobRows) -> Values:
    databases = {step["database"] for step in observed if "database" in step}
    common = {"database": databases.pop()} if len(databases) == 1 else {}
    steps = []
    for step, row in zip(observed, rows.steps, strict=True):
        subsystem = step.get("subsystem", TSQL)
        values = {"name": step["name"]} | {key: value for key, value in step.items() if key not in (*common, "sql")}
        for key in values.keys() & {"onSuccess", "onFailure"}:
            values[key] = _action(values[key], [each["name"] for each in observed], is_last=step is observed[-1])
        if subsystem != TSQL and row["database_name"] and (subsystem in ANALYSIS or row["database_name"] != "master"):
            values["database"] = row["database_name"]
        command = step.get("sql", "")
        if subsystem == "SSIS" and (ssis := _ssis(command, rows)):
            steps.append({key: value for key, value in values.items() if key != "subsystem"} | {"ssis": ssis})
            continue
        if command:
            values["sql" if subsystem == TSQL else "command"] = command
        steps.append(values if command.strip() else values | {"empty": True})
    return common | {"steps": steps}


def _action(action: str, names: list[str], *, is_last: bool) -> str:
    if action == "next" and is_last:
        return PAST_THE_END
    if action in IN_FULL:
        return IN_FULL[action] if action in map(str.casefold, names) else action
    target = action.removeprefix(GO_TO)
    return action if target.lower().startswith((*IN_FULL, "go")) else target


def _ssis(command: str, rows: JobRows) -> Values | None:
    """By names, since a reference's number means another on each server. None keeps the command as it is."""
    if observe_targets(rows) != (LOCAL,):
        return None
    try:
        ssis = observe_ssis(command, rows.catalog.ssis, Ssis(folder="?", project="?", package="?"))
        if ssis is None or define_ssis(ssis) != ssis or (ssis.environment or "").startswith(MISSING_REFERENCE):
            return None
    except DbJobsError:
        return None
    passwords = passwords_in(command)
    parameters = {name: with_passwords(value, passwords & {value}) for name, value in ssis.parameters.items()}
    return ssis.model_dump(by_alias=True, exclude_defaults=True) | ({"parameters": parameters} if parameters else {})


IMPORTER = AgentImporter
