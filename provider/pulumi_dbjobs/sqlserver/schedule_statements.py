"""The calls that give a job its schedules, and take others from it. Pure."""

from uuid import UUID

from ..core.errors import DbJobsError
from ..core.platform import Expected
from ..core.specs import link_to
from .batch import JOB, SCHEDULE, Batch
from .catalog import JobRows, Jobs
from .observe import is_shared
from .removals import detach
from .schedule_rows import PRIVATE_TAG, ScheduleRow, columns_of, new_uid, pair_rows, update_row
from .specs import JobDefinition


def is_own(row: ScheduleRow, expected: Expected[JobDefinition]) -> bool:
    """Whether we may change or delete an attached schedule: made for this job or taken over with it, and unshared."""
    if row.job_count > 1 or is_shared(row, expected):
        return False
    return row.uid.startswith(PRIVATE_TAG) or row.uid in expected.tracked.memo.get("schedules", ())


def write_schedules(
    batch: Batch, catalog: Jobs, existing: JobRows | None, desired: Expected[JobDefinition], owner: str | None
) -> tuple[list[str], list[ScheduleRow]]:
    """Returns the uids of the schedules that it took over, and the schedules that are to be detached."""
    entries = [entry for entry in desired.definition.schedule if "shared" not in entry]
    attached = existing.schedules if existing else []
    unshared = [row for row in attached if not is_shared(row, desired)]
    taking_over = not desired.tracked.ids
    editable = [row for row in unshared if is_own(row, desired) or (taking_over and row.job_count == 1)]
    partners, _ = pair_rows(entries, unshared, editable)
    for entry, partner in zip(entries, partners, strict=True):
        batch.doing(f"the schedule '{entry['name']}'")
        if partner:
            update_row(batch, partner, entry)
            if owner and catalog.facts.sysadmin and partner in editable:
                _give_to(batch, partner, owner)
        else:
            columns = columns_of(entry, catalog.now)
            batch.call(
                "sp_add_jobschedule", job_id=JOB, name=entry["name"], schedule_uid=new_uid(PRIVATE_TAG), **columns
            )
    _attach_shared_schedules(batch, catalog, attached, desired)
    adopted = [row.uid for row in editable if row in partners and not row.uid.startswith(PRIVATE_TAG)]
    return adopted, [row for row in attached if row not in partners and not _stays_attached(row, desired)]


def detach_schedules(batch: Batch, rows: list[ScheduleRow], desired: Expected[JobDefinition]) -> None:
    for row in rows:
        batch.doing(f"removing the schedule '{row.name}'")
        detach(batch, JOB, row.id, delete=is_own(row, desired))


def _give_to(batch: Batch, row: ScheduleRow, owner: str) -> None:
    """msdb leaves it with a job's former owner, and the new one could then neither change nor detach it."""
    batch.add(
        "IF EXISTS (SELECT 1 FROM msdb.dbo.sysschedules_localserver_view AS s JOIN msdb.dbo.sysjobs_view AS j"
        f" ON j.owner_sid <> s.owner_sid WHERE s.schedule_id = {int(row.id)} AND j.job_id = @job) BEGIN"
    )
    batch.call("sp_update_schedule", schedule_id=row.id, owner_login_name=owner)
    batch.add("END;")


def _shared_families(desired: Expected[JobDefinition]) -> dict[str, str | None]:
    """By key. With `ignoreChanges`, the definition is the server's, and may name schedules that we have no link to."""
    keys = [entry["shared"] for entry in desired.definition.schedule if "shared" in entry]
    return {key: desired.links.get(link_to("schedules", key)) for key in keys}


def _stays_attached(row: ScheduleRow, desired: Expected[JobDefinition]) -> bool:
    families = _shared_families(desired).values()
    return row.family in families or (None in families and is_shared(row, desired))


def _attach_shared_schedules(
    batch: Batch, catalog: Jobs, attached: list[ScheduleRow], desired: Expected[JobDefinition]
) -> None:
    attached_ids = {row.id for row in attached}
    for key, family in _shared_families(desired).items():
        if family is None:
            continue
        activity = f"the shared schedule '{key}'"
        if family not in catalog.families:
            raise DbJobsError(f"{activity} is no longer on the server; run `pulumi up --refresh` to create it again")
        batch.doing(activity)
        for row in catalog.families[family]:
            if row.id not in attached_ids:
                # By uid, which a script knows before the schedule has an id.
                batch.add(
                    "SET @schedule = (SELECT MIN(schedule_id) FROM msdb.dbo.sysschedules_localserver_view"
                    f" WHERE schedule_uid = '{UUID(row.uid)}');"
                )
                batch.call("sp_attach_schedule", job_id=JOB, schedule_id=SCHEDULE)
