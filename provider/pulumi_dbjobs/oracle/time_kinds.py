"""Named schedules and windows in the life cycle."""

from ..core.errors import Refused
from ..core.platform import Fields
from ..core.validation import Refusals
from ..schedule.calendar_syntax import parse_calendar
from . import timing
from .attributes import Attribute, check_duration, is_true, plain
from .block import NULL, Block
from .catalog import Record, View
from .client import Client
from .definitions import ScheduleDefinition, WindowDefinition
from .job_checks import check_window_closed
from .kind import SchedulerKind, Use
from .names import stored
from .server import Server
from .specs import SharedSchedule, Window

_NAMED = "schedule_owner = {owner} AND schedule_name = {name}"
STARTS_JOBS = Use("all_scheduler_jobs", "job_name", _NAMED)
IN_GROUPS = Use("all_scheduler_group_members", "group_name", "INSTR(member_name, {full}) > 0")

_CALENDAR_VIEWS = {"jobs": "job_name", "windows": "window_name", "schedules": "schedule_name"}


def _names_in(calendar: str) -> str:
    """FREQ=DAILY does not use a schedule called DAILY."""
    try:
        return ",".join(parse_calendar(calendar).names)
    except Refused:
        return calendar


class ScheduleKind(SchedulerKind[ScheduleDefinition]):
    definition = ScheduleDefinition
    view = View("all_scheduler_schedules", "schedule_name", ("owner", "schedule_type", *timing.OWN_COLUMNS))
    uses = (
        STARTS_JOBS,
        Use("all_scheduler_windows", "window_name", _NAMED),
        *(
            Use(
                f"all_scheduler_{view}", user, "REGEXP_LIKE(repeat_interval, {word}, 'i')", "repeat_interval", _names_in
            )
            for view, user in _CALENDAR_VIEWS.items()
        ),
    )
    drop = ("DROP_SCHEDULE", "schedule_name")
    right_to_see = None

    def define_fields(self, spec: SharedSchedule, server: Server, refusals: Refusals) -> Fields:
        return {"schedule": [timing.define_own(spec, spec.uses_schedules, server)]}

    def observe_fields(self, record: Record, expected: ScheduleDefinition) -> Fields:
        return {"schedule": timing.observe_timing(record.row | {"schedule_name": None}, expected.schedule, named=True)}

    def create(self, block: Block, name: str, want: ScheduleDefinition, comments: str) -> ScheduleDefinition:
        block.call(
            "CREATE_SCHEDULE", **timing.timing_arguments(want.schedule) | {"schedule_name": name}, comments=comments
        )
        return want

    def change(
        self, block: Block, name: str, have: ScheduleDefinition, want: ScheduleDefinition, record: Record | None
    ) -> None:
        timing.change_timing(block, name, have.schedule, want.schedule, is_live=True)


class WindowKind(SchedulerKind[WindowDefinition]):
    definition = WindowDefinition
    view = View("all_scheduler_windows", "window_name", ("enabled", *timing.COLUMNS), owner=None)
    attributes = (
        plain("duration"),
        plain("resource_plan"),
        Attribute("priority", "window_priority", ("window_priority",), str.lower, str.upper),
    )
    uses = (STARTS_JOBS, IN_GROUPS)
    drop = ("DROP_WINDOW", "window_name")
    database_wide = True
    right_to_see = None

    def define_fields(self, spec: Window, server: Server, refusals: Refusals) -> Fields:
        check_duration(spec.duration, "duration")
        plan = spec.resource_plan and stored(spec.resource_plan, "resourcePlan")
        fields: Fields = {"enabled": spec.enabled and spec.schedule.enabled, "resource_plan": plan}
        with refusals.at("schedule"):
            fields["schedule"] = timing.define_timing([spec.schedule], spec.uses_schedules, server)
        return fields

    def observe_fields(self, record: Record, expected: WindowDefinition) -> Fields:
        schedule = timing.observe_timing(record.row, expected.schedule)
        over = expected.enabled and timing.is_over(schedule, record.row["now_utc"])
        return {"schedule": schedule, "enabled": is_true(record.row["enabled"]) or over}

    def create(self, block: Block, name: str, want: WindowDefinition, comments: str) -> WindowDefinition:
        # A window is born enabled and may open at once, so one that is to stay shut is born with a far-off start.
        far_off = [{"calendar": "FREQ=YEARLY", "start": "2999-01-01 00:00:00 UTC"}]
        schedule = want.schedule if want.enabled and not any("until" in each for each in want.schedule) else far_off
        block.call(
            "CREATE_WINDOW",
            window_name=name,
            resource_plan=want.resource_plan or NULL,
            **timing.timing_arguments(schedule),
            duration=want.duration,
            window_priority=want.priority.upper(),
            comments=comments,
        )
        return want.model_copy(update={"enabled": True, "schedule": schedule})

    def change(
        self, block: Block, name: str, have: WindowDefinition, want: WindowDefinition, record: Record | None
    ) -> None:
        timing.change_timing(block, name, have.schedule, want.schedule)
        super().change(block, name, have, want, record)

    def pauses_for(self, have: WindowDefinition, want: WindowDefinition) -> bool:
        return have.schedule != want.schedule

    def check_adoptable(self, client: Client, name: str) -> None:
        check_window_closed(client, name)

    def may_enable(self, client: Client, record: Record | None, want: WindowDefinition) -> bool:
        return not timing.is_over_now(want.schedule, client)
