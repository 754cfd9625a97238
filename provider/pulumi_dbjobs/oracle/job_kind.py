"""A job's place in the life cycle."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic.alias_generators import to_camel

from ..core.errors import TryAgain
from ..core.mark import Mark
from ..core.platform import Expected, Fields, Found, Tracked, Wanted
from ..core.validation import Refusals
from . import auto_drop, lightweight, restarts, run_count, timing, traces, triggers
from .actions import action_text, change_action, observe_action
from .attributes import LIMITS, LOGGING, flag, is_true, joined_name, plain, reference
from .block import NULL, Block
from .catalog import Record, View
from .client import Client, OracleError, Row
from .definitions import JobDefinition
from .endings import existing_schedule, has_no_run_left
from .job_catalog import HIDDEN_FLAGS, Jobs, hidden_flags_of
from .job_checks import (
    check_editable,
    check_not_due,
    check_replaceable,
    check_runs_left,
    check_window_closed,
    has_had_its_runs,
    stopped_itself,
)
from .job_define import TIMING_KEYS, define_job
from .job_specs import Job
from .kind import SchedulerKind
from .names import quoted
from .next_run import pinned, with_first_run
from .notifications import NOTIFICATIONS, MailChange, change_events, observe_events, observe_notify
from .server import Server

_ARGUMENTS = View("all_scheduler_job_args", "job_name", ("argument_position", "value"))
_ACTION = ("job_type", "job_action", "number_of_arguments", "program_owner", "program_name")
_STATUS = ("state", *run_count.COLUMNS, "deferred_drop", "job_style", "schedule_type", "system")
_NEXT_RUN = "TO_CHAR(next_run_date, 'YYYY-MM-DD HH24:MI:SS TZR') AS next_run_date"
_TIMING = (*timing.COLUMNS, *triggers.COLUMNS, _NEXT_RUN)
_HELD_IN = {"targets": "destination"} | dict.fromkeys(TIMING_KEYS, "schedule")
_HELD_IN |= dict.fromkeys(("procedure", "executable", "chain"), "calls")


class JobKind(SchedulerKind[JobDefinition]):
    definition = JobDefinition
    view = View(
        "all_scheduler_jobs",
        "job_name",
        ("owner", "enabled", *_ACTION, *_STATUS, *_TIMING, *restarts.COLUMNS, "raise_events"),
        condition="job_subname IS NULL",
    )
    parts = (_ARGUMENTS, NOTIFICATIONS)
    catalog = Jobs
    fixed_fields = ("style",)
    attributes = (
        flag("auto_drop"),
        reference("job_class", "job_class", "job_class"),
        reference("credential", "credential_name", "credential_owner", "credential_name"),
        reference(
            "connect_credential", "connect_credential_name", "connect_credential_owner", "connect_credential_name"
        ),
        reference("destination", "destination_name", "destination_owner", "destination"),
        plain("priority", "job_priority"),
        plain("weight", "job_weight"),
        LOGGING,
        *LIMITS,
        *map(plain, ("instance_id", "nls_env")),
        *map(flag, ("store_output", "stop_on_window_close")),
        *map(flag, ("instance_stickiness", "allow_runs_in_restricted_mode", "fail_on_script_error")),
    )

    def define_fields(self, spec: Job, server: Server, refusals: Refusals) -> Fields:
        return define_job(spec, server, refusals)

    def ignorable(self, keys: Iterable[str]) -> list[str]:
        return super().ignorable(_HELD_IN.get(to_camel(key), key) for key in keys)

    def observe(self, found: Found[Record], expected: Expected[JobDefinition]) -> JobDefinition:
        return expected.definition if auto_drop.is_dropped(found) else super().observe(found, expected)

    def observe_fields(self, record: Record, expected: JobDefinition) -> Fields:
        row, program = record.row, joined_name(record.row["program_owner"], record.row["program_name"])
        notify = observe_notify(record.parts[NOTIFICATIONS], expected.notify)
        schedule = triggers.observe_job_timing(row, expected.schedule)
        ran_out = row["state"] == "COMPLETED" and any("until" in each for each in schedule)
        ran_out |= any("existing" in each for each in schedule) and bool(row.get("shared_ended"))
        finished = ran_out or stopped_itself(row, expected) or timing.is_over(schedule, row["now_utc"])
        return observe_action(row["job_type"], row["job_action"], record.owner, expected) | {
            "enabled": is_true(row["enabled"]) or (expected.enabled and finished),
            "program": program,
            "argument_count": 0 if program else row["number_of_arguments"] or 0,
            "arguments": {str(each["argument_position"]): each["value"] or "" for each in record.parts[_ARGUMENTS]},
            "schedule": schedule,
            "notify": notify,
            # Every job has them, from the session that created it.
            "nls_env": row["nls_env"] if expected.nls_env else None,
            "events": observe_events(row, notify, expected),
            "style": row["job_style"].lower(),
            **restarts.observe_restarts(row, expected),
            **{key: row.get(key, getattr(expected, key)) for key in hidden_flags_of(row)},
        }

    def create(self, block: Block, name: str, want: JobDefinition, comments: str) -> JobDefinition:
        inline = {"job_type": want.type, "job_action": action_text(want), "number_of_arguments": want.argument_count}
        block.call(
            "CREATE_JOB",
            job_name=name,
            **({"program_name": want.program} if want.program else inline),
            **timing.timing_arguments(want.schedule),
            job_style=None if want.style == "regular" else lightweight.STYLES[want.style],
            enabled=False,
            auto_drop=False,
            comments=comments,
        )
        born = ("name", "type", "steps", "calls", "argument_count", "program", "schedule", "style")
        return JobDefinition(enabled=False, **{key: getattr(want, key) for key in born})

    def change(self, block: Block, name: str, have: JobDefinition, want: JobDefinition, record: Record | None) -> None:
        _mail(name, want, record).begin(block)
        same_action = (have.program, have.type, action_text(have)) == (want.program, want.type, action_text(want))
        # Old values have to go before another action comes. Under the same program, they go after the new ones.
        same_program = bool(have.program) and same_action
        kept = {
            key: value
            for key, value in have.arguments.items()
            if same_program or (same_action and key in want.arguments)
        }
        reset = sorted(have.arguments.keys() - kept.keys())
        if reset and want.arguments and not have.program:
            # If setting is refused, the old values could not be put back either, so that is tried first.
            _set_argument(block, name, reset[0], have.arguments[reset[0]])
        for position in reset:
            block.call("RESET_JOB_ARGUMENT_VALUE", job_name=name, argument_position=int(position))
        if have.program and not want.program:
            block.set(name, "program_name", None)
        change_action(block, name, "job", have, want)
        if want.program and want.program != have.program:
            block.set(name, "program_name", want.program)
        for position, value in want.arguments.items():
            if kept.get(position) != value:
                _set_argument(block, name, position, value)
        for position in sorted(kept.keys() - want.arguments.keys()):
            block.call("RESET_JOB_ARGUMENT_VALUE", job_name=name, argument_position=int(position))
        # Only an event job can have parallel instances, so they go before its event and come after it.
        for key in (key for key in HIDDEN_FLAGS if getattr(have, key) and not getattr(want, key)):
            block.set(name, key, False)
        timing.change_timing(block, name, have.schedule, want.schedule)
        for key in (key for key in HIDDEN_FLAGS if getattr(want, key) and not (record and record.row.get(key))):
            block.set(name, key, True)
        restarts.change_restarts(block, name, have, want)
        super().change(block, name, have, want, record)
        change_events(block, name, record.row if record else None, have, want)

    def finish(self, block: Block, name: str, want: JobDefinition, record: Record | None) -> None:
        _mail(name, want, record).finish(block)

    def pauses_for(self, have: JobDefinition, want: JobDefinition) -> bool:
        # Enabling zeroes the count of runs, so a new comment alone leaves the job enabled.
        return have.model_copy(update={"description": want.description}) != want

    def ends_a_run(self, catalog: Jobs, existing: Found[Record], desired: Expected[JobDefinition]) -> bool:
        """An edit leaves a run alone. But a chain or destination that the job leaves may be dropped next."""
        have, want = self.observe(existing, desired), desired.definition
        leaves_chain = have.type == "CHAIN" and have.calls != want.calls
        return leaves_chain or have.destination not in (None, want.destination)

    def survives_reenabling(self, have: JobDefinition, want: JobDefinition) -> bool:
        # Its program or chain may have changed already, and no longer fit it.
        fits = (have.program, have.calls, have.arguments) == (want.program, want.calls, want.arguments)
        return _waits(have) and (fits or not (have.program or have.type == "CHAIN"))

    def may_enable(self, client: Client, record: Record | None, want: JobDefinition) -> bool:
        if not want.schedule or (record and (stopped_itself(record.row, want) or has_had_its_runs(record.row, want))):
            return False
        return not has_no_run_left(client, want)

    def calls(
        self,
        name: str,
        existing: Found[Record] | None,
        desired: Expected[JobDefinition],
        mark: Mark | None,
        *,
        wanted_on: bool,
    ) -> Block:
        block = super().calls(name, existing, desired, mark, wanted_on=wanted_on)
        if desired.definition.style == "regular":
            return run_count.keeping(block, existing, desired.definition.max_runs) if existing else block
        return lightweight.with_note(block, name, exists=bool(existing and existing.native.row.get("has_note")))

    def write(
        self,
        client: Client,
        catalog: Jobs,
        existing: Found[Record] | None,
        desired: Expected[JobDefinition],
        mark: Mark | None,
    ) -> Tracked:
        want, tracked = desired.definition, desired.tracked
        if existing and mark and auto_drop.is_dropped(existing):
            if not auto_drop.starts_again(client, existing, tracked, want):
                return auto_drop.still_dropped(tracked, mark)
            existing = None
        elif existing and isinstance(mark, auto_drop.RememberedMark):
            # This undoes a failed attempt to bring a dropped job back.
            self._drop(client, existing)
            self._drop_note(client, desired)
            return tracked
        elif existing is None:
            self._check_new(client, catalog, want)
        elif (have := self.observe(existing, desired)) != want or existing.mark != mark:
            self._check_change(client, existing.native.row, have, want, mark)
            if want.enabled or (existing.native.row.get("floating") and is_true(existing.native.row["enabled"])):
                existing = pinned(client, existing, _zone(want))
            if mark and want.enabled and _waits(have) and not self.survives_reenabling(have, want):
                existing = self._try_marking(client, existing, mark)
        elif is_true(existing.native.row["enabled"]) or not want.enabled:
            return self._remember(
                client, self.tracked(client, existing.native, desired, mark), existing.native, desired, mark
            )
        record = existing.native if existing else None
        if want.enabled and "expression" in _timing(want) and self.may_enable(client, record, want):
            first = with_first_run(client, record.row if record else None, _timing(want))
            desired = replace(desired, definition=want.model_copy(update={"schedule": [first]}))
        if existing is None and want.style == "lightweight":
            lightweight.drop_note(client, quoted(self.owner(client.server), want.name))
        return self._remember(client, super().write(client, catalog, existing, desired, mark), record, desired, mark)

    def _remember(
        self, client: Client, tracked: Tracked, old: Record | None, desired: Expected[JobDefinition], mark: Mark | None
    ) -> Tracked:
        """After the job is written: a trace of one that a kill kept from being made would stop the next `up`."""
        tracked = auto_drop.remembering(tracked, desired.definition, mark)
        was_counted = old and old.row["max_runs"] and is_true(old.row["auto_drop"])
        if mark and auto_drop.counts_runs(tracked):
            traces.keep_trace(client, tracked.ids[0], mark)
        elif was_counted or _may_have_trace(desired):
            traces.drop_trace(client, tracked.ids[0])
        return tracked

    def _try_marking(self, client: Client, job: Found[Record], mark: Mark) -> Found[Record]:
        """Before it is disabled, so that the next `up` knows who did that. Returns the job as that leaves it."""
        if not is_true(job.native.row["enabled"]):
            return job
        try:
            client.run(self.marking(job, replace(mark, unfinished=True)))
        except OracleError as error:
            # Oracle may fail to enable it afresh. Which of the scheduler's own errors it then gives is unconfirmed.
            if not error.code.startswith("ORA-27"):
                raise
        if not (marked := self.fetch(client, Wanted(job.ids, (job.name,))).by_name(job.name)):
            raise TryAgain("it was dropped while it was changed")
        return marked

    def check_successor(self, client: Client, old: Found[Record], desired: Expected[JobDefinition]) -> None:
        check_runs_left(old, desired.definition)
        if desired.definition.enabled and self.may_enable(client, None, desired.definition):
            check_replaceable(old, desired.definition)

    def _check_new(self, client: Client, catalog: Jobs, want: JobDefinition) -> None:
        if not (want.enabled and self.may_enable(client, None, want)):
            return
        auto_drop.check_not_spent(client, want)
        # The fetch for a new name also brings the job that had the old one.
        for old in (*catalog.everything(), *catalog.dropped):
            if old.name != want.name:
                check_replaceable(old, want)
                check_window_closed(client, _shared(want))

    def _check_change(
        self, client: Client, row: Row, have: JobDefinition, want: JobDefinition, mark: Mark | None
    ) -> None:
        is_replaced = mark is not None and mark.unfinished
        check_editable(row, want)
        if is_true(row["enabled"]) and (want.enabled or is_replaced):
            check_window_closed(client, _shared(have))
            if _shared(have) != _shared(want) or existing_schedule(want):
                check_not_due(row)
        if want.enabled and not (is_true(row["enabled"]) and _shared(have) == _shared(want)):
            check_window_closed(client, _shared(want))

    def set_mark(self, client: Client, existing: Found[Record], mark: Mark) -> None:
        if not auto_drop.is_dropped(existing):
            is_enabled = is_true(existing.native.row["enabled"])
            super().set_mark(client, pinned(client, existing) if is_enabled else existing, mark)

    def marking(self, existing: Found[Record], mark: Mark) -> Block:
        block, row = super().marking(existing, mark), existing.native.row
        if lightweight.is_lightweight(row):
            return lightweight.with_note(block, existing.ids[0], exists=bool(row.get("has_note")))
        return block

    def remove(self, client: Client, existing: Found[Record], last: Expected[JobDefinition]) -> None:
        if not auto_drop.is_dropped(existing):
            self._drop(client, existing)
        self.remove_remains(client, last)

    def remove_remains(self, client: Client, last: Expected[JobDefinition]) -> None:
        self._drop_note(client, last)
        if last.definition.max_runs:
            run_count.forget(client, quoted(self.owner(client.server), last.definition.name), last.tracked)
        if _may_have_trace(last):
            name = quoted(self.owner(client.server), last.definition.name)
            traces.drop_trace(client, name, held_by=last.tracked.token)

    def _drop(self, client: Client, job: Found[Record]) -> None:
        # A run in progress finishes first.
        client.call("DROP_JOB", job_name=job.ids[0], defer=True)

    def _drop_note(self, client: Client, last: Expected[JobDefinition]) -> None:
        if last.definition.style == "lightweight":
            name = quoted(self.owner(client.server), last.definition.name)
            lightweight.drop_note(client, name, held_by=last.tracked.token)


def _mail(name: str, want: JobDefinition, record: Record | None) -> MailChange:
    return MailChange(name, record.parts[NOTIFICATIONS] if record else [], want.notify)


def _set_argument(block: Block, name: str, position: str, value: str) -> None:
    block.call("SET_JOB_ARGUMENT_VALUE", job_name=name, argument_position=int(position), argument_value=value or NULL)


def _may_have_trace(job: Expected[JobDefinition]) -> bool:
    return auto_drop.counts_runs(job.tracked) or bool(job.definition.auto_drop and job.definition.max_runs)


def _timing(job: JobDefinition) -> Fields:
    return job.schedule[0] if job.schedule else {}


def _waits(job: JobDefinition) -> bool:
    """With no schedule, or only a start date, enabling it could start it at once."""
    return not _timing(job).keys().isdisjoint(("calendar", "shared", "queue", "expression"))


def _shared(job: JobDefinition) -> str | None:
    return _timing(job).get("shared")


def _zone(job: JobDefinition) -> str | None:
    return _timing(job).get("start", "").rpartition(" ")[2] or None
