"""The calls that take something out of Agent's cache at once. They come last in a batch, where little can fail."""

from uuid import UUID

from .batch import Batch, Variable
from .catalog import JobRows


def detach(batch: Batch, job_id: str | Variable, schedule_id: int, *, delete: bool = False) -> None:
    _remind_of_schedule(batch, schedule_id)
    batch.call("sp_detach_schedule", job_id=job_id, schedule_id=schedule_id, delete_unused_schedule=delete)


def leave_target(batch: Batch, job: JobRows, target: str) -> None:
    _remind_of_job(batch, job)
    batch.call("sp_delete_jobserver", job_id=job.id, server_name=target)


def delete_job(batch: Batch, job: JobRows, own_schedule_ids: list[int]) -> None:
    """A schedule that another login owns, as after a change of owner by hand, stays behind with no job."""
    _remind_of_job(batch, job)
    batch.call("sp_delete_job", job_id=job.id, delete_unused_schedule=False)
    for schedule_id in own_schedule_ids:
        batch.add(
            f"IF EXISTS (SELECT 1 FROM msdb.dbo.sysschedules_localserver_view WHERE schedule_id = {int(schedule_id)}"
            " AND (owner_sid = SUSER_SID() OR IS_SRVROLEMEMBER('sysadmin') = 1)) BEGIN"
        )
        batch.call("sp_delete_schedule", schedule_id=schedule_id)
        batch.add("END;")


def _remind_of_job(batch: Batch, job: JobRows) -> None:
    # An empty name keeps the name, and still counts as a change to what Agent caches.
    batch.remind_agent(f"sp_update_job @job_id = '{UUID(job.id)}', @new_name = N''")
    for row in job.schedules:
        _remind_of_schedule(batch, row.id)


def _remind_of_schedule(batch: Batch, schedule_id: int) -> None:
    batch.remind_agent(f"sp_update_schedule @schedule_id = {int(schedule_id)}")
