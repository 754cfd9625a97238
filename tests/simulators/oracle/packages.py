"""The procedures of DBMS_SCHEDULER and DBMS_CREDENTIAL. Their Python signatures are their documented ones."""

import re
from datetime import timedelta

from .store import ATTRIBUTES, EVENTS, NOT_FOR_LIGHTWEIGHT
from .values import Ora, Timestamp, parse_name, require, shown

NOT_GIVEN = object()
_STEP_FLAGS = ("pause", "pause_before", "skip", "restart_on_failure", "restart_on_recovery")
_METADATA = "job_name job_subname job_owner job_start job_scheduled_start window_start window_end event_message"
# As catschv.sql spells them. Any other is a user's type, and shows with its owner.
_TYPES = {each: each for each in ("VARCHAR2", "CHAR", "NUMBER", "DATE", "TIMESTAMP", "CLOB", "RAW", "BINARY_INTEGER")}
_TYPES |= {"INTEGER": "NUMBER", "VARCHAR": "VARCHAR2", "BOOLEAN": "PL/SQL BOOLEAN", "PLS_INTEGER": "NATIVE INTEGER"}
_TYPES |= {"XMLTYPE": "SYS.XMLTYPE"}
# As in Oracle's dbmssch.sql.
_SUBJECT = "Oracle Scheduler Job Notification - %job_owner%.%job_name%.%job_subname% %event_type%"
_BODY = (
    "Job: %job_owner%.%job_name%.%job_subname%\nEvent: %event_type%\nDate: %event_timestamp%\nLog id: %log_id%\n"
    "Job class: %job_class_name%\nRun count: %run_count%\nFailure count: %failure_count%\n"
    "Retry count: %retry_count%\nError code: %error_code%\nError message:\n%error_message%\n"
)


def _given(**values):
    return {key: value for key, value in values.items() if value is not NOT_GIVEN}


def _one_form(*groups):
    require(sum(any(each is not NOT_GIVEN for each in group) for group in groups) <= 1, 6550, "PLS-00306: no overload")


class Package:
    def __init__(self, store, user, privileges):
        self._store, self._user, self._privileges = store, user, privileges

    def _find(self, name, *kinds):
        return self._store.find(name, self._user, *kinds)

    def _create(self, kind, name, wide=False, **values):
        key = parse_name(name, "SYS" if wide else self._user)
        right = "MANAGE SCHEDULER" if wide else "CREATE JOB" if key[0] == self._user else "CREATE ANY JOB"
        require(right in self._privileges and wide == (key[0] == "SYS"), 27486, "insufficient privileges")
        return self._store.add(kind, key, _given(**values), self._user)


class Credentials(Package):
    def create_credential(
        self, credential_name, username, password, database_role=None, windows_domain=None, comments=None, enabled=True
    ):
        values = {"database_role": database_role, "windows_domain": windows_domain and windows_domain.upper()}
        made = self._create(
            "credential", credential_name, username=username, password=password, comments=comments, **values
        )
        made.enabled = enabled

    def update_credential(self, credential_name, attribute, value):
        self._store.assign(self._find(credential_name, "credential"), attribute.lower(), value, self._user)

    def enable_credential(self, credential_name):
        self._store.enable(self._find(credential_name, "credential"))

    def disable_credential(self, credential_name, force=False):
        self._store.disable(self._find(credential_name, "credential"), force)

    def drop_credential(self, credential_name, force=False):
        self._store.drop(self._find(credential_name, "credential"), force)


class Jobs(Package):
    def create_job(
        self, job_name, job_type=NOT_GIVEN, job_action=NOT_GIVEN, number_of_arguments=NOT_GIVEN, program_name=NOT_GIVEN,
        schedule_name=NOT_GIVEN, start_date=NOT_GIVEN, repeat_interval=NOT_GIVEN, end_date=NOT_GIVEN,
        job_class=None, enabled=False, auto_drop=True, comments=None, job_style=NOT_GIVEN,
        event_condition=NOT_GIVEN, queue_spec=NOT_GIVEN,
    ):  # fmt: skip
        _one_form([job_type, job_action, number_of_arguments], [program_name, job_style])
        _one_form([repeat_interval], [schedule_name], [event_condition, queue_spec])
        _one_form([start_date, repeat_interval, end_date], [schedule_name])
        if job_type is not NOT_GIVEN and number_of_arguments is NOT_GIVEN:
            number_of_arguments = 0
        action = {"job_type": job_type, "job_action": job_action, "number_of_arguments": number_of_arguments}
        timing = {"start_date": start_date, "repeat_interval": repeat_interval, "end_date": end_date}
        named = {"program_name": program_name, "schedule_name": schedule_name, "job_class": job_class}
        if queue_spec is not NOT_GIVEN:
            condition = None if event_condition is NOT_GIVEN else event_condition
            timing["event_spec"] = self._store.event_spec(condition, queue_spec, self._user)
        job = self._create("job", job_name, **action, **timing, **named, auto_drop=auto_drop, comments=comments)
        if job_style not in (NOT_GIVEN, "REGULAR"):
            job.style = job_style
            job.values = {key: value for key, value in job.values.items() if key not in NOT_FOR_LIGHTWEIGHT}
        if enabled:
            self._store.enable(job)

    def drop_job(self, job_name, force=False, defer=False):
        job = self._find(job_name, "job")
        require(not (force and defer), 27465, "force and defer cannot both be set")
        require(force or defer or not job.running, 27478, f"job {shown(job.key)} is running")
        if job.running and defer:
            job.deferred_drop, job.enabled = True, False
        else:
            self._store.drop(job)

    def run_job(self, job_name, use_current_session):
        job = self._find(job_name, "job")
        require(use_current_session is False, 3001, "the simulator runs jobs only in the background")
        require(not job.running, 27478, f"job {shown(job.key)} is running")
        job.running, job.last_start = True, Timestamp(self._store.now, "UTC")
        if (error := self._store.error_of(job)) is not None:
            self._store.end_run(job, failed=bool(error))

    def stop_job(self, job_name):
        job = self._find(job_name, "job")
        require(job.running, 27366, f"job {shown(job.key)} is not running")
        job.running = False
        self._store.add_log(job, "STOPPED", self._store.now)

    def purge_log(self, log_history=0, which_log="JOB_AND_WINDOW_LOG", job_name=None):
        require("MANAGE SCHEDULER" in self._privileges, 27486, "insufficient privileges")
        key, oldest = job_name and self._find(job_name, "job").key, self._store.now - timedelta(days=log_history)
        if which_log != "WINDOW_LOG":
            self._store.log = [
                run
                for run in self._store.log
                if key not in (None, run["job"]) or run["actual_start_date"].moment >= oldest
            ]

    def set_job_argument_value(self, job_name, argument_position, argument_value):
        job = self._find(job_name, "job")
        most = self._store.things.get(job["program_name"], job)["number_of_arguments"] or 0
        require(1 <= argument_position <= most, 27465, f"argument {argument_position} does not exist")
        job.arguments[argument_position] = argument_value

    def reset_job_argument_value(self, job_name, argument_position):
        job = self._find(job_name, "job")
        del job.arguments[argument_position]
        job.enabled = False

    def add_job_email_notification(
        self, job_name, recipients, events, sender=None, subject=_SUBJECT, body=_BODY, filter_condition=None
    ):
        job = self._find(job_name, "job")
        require(self._store.email_server, 24098, "invalid value NULL for EMAIL_SERVER")
        require(job.key[0] == self._user, 24093, "AQ agent SCHED$_AGT2$_1 not granted privileges of database user")
        mail = {"sender": sender, "subject": subject, "body": body, "filter_condition": filter_condition}
        for event in events.split(","):
            require(event.removeprefix("JOB_") in EVENTS, 27465, f"invalid event {event}")
            job.values["raise_events"] = (job["raise_events"] or 0) | 1 << EVENTS.index(event.removeprefix("JOB_"))
            job.notifications |= {(recipient, event): mail for recipient in recipients.split(",")}

    def remove_job_email_notification(self, job_name, recipients=None, events=None):
        def is_listed(value, listed):
            return listed is None or value in listed.split(",")

        job = self._find(job_name, "job")
        job.notifications = {
            (to, event): mail
            for (to, event), mail in job.notifications.items()
            if not (is_listed(to, recipients) and is_listed(event, events))
        }


class Programs(Package):
    def create_program(
        self, program_name, program_type, program_action, number_of_arguments=0, enabled=False, comments=None
    ):
        action = {"program_type": program_type, "program_action": program_action, "detached": False}
        made = self._create(
            "program", program_name, **action, number_of_arguments=number_of_arguments, comments=comments
        )
        if enabled:
            self._store.enable(made)

    def drop_program(self, program_name, force=False):
        self._store.drop(self._find(program_name, "program"), force)

    def define_program_argument(
        self, program_name, argument_position, argument_type, argument_name=None, default_value=NOT_GIVEN
    ):
        rebuilt = _TYPES.get(argument_type.upper()) or ".".join(parse_name(argument_type, self._user))
        self._define(program_name, argument_position, argument_name, argument_type=rebuilt, default_value=default_value)

    def define_metadata_argument(self, program_name, metadata_attribute, argument_position, argument_name=None):
        require(metadata_attribute.lower() in _METADATA.split(), 27465, "invalid metadata attribute")
        self._define(program_name, argument_position, argument_name, metadata_attribute=metadata_attribute.upper())

    def _define(self, program_name, position, name, **values):
        program = self._find(program_name, "program")
        require(1 <= position <= program["number_of_arguments"], 27465, f"invalid argument position {position}")
        program.arguments[position] = _given(argument_name=name and name.upper(), **values)

    def drop_program_argument(self, program_name, argument_position):
        del self._find(program_name, "program").arguments[argument_position]


class Chains(Package):
    def create_chain(self, chain_name, evaluation_interval=None, comments=None):
        self._create("chain", chain_name, evaluation_interval=evaluation_interval, comments=comments)

    def drop_chain(self, chain_name, force=False):
        self._store.drop(self._find(chain_name, "chain"), force)

    def define_chain_step(self, chain_name, step_name, program_name):
        step = parse_name(step_name, None)[1]
        require(len(step.encode()) <= 24, 27465, f"invalid value {step} for attribute step_name")
        flags = dict.fromkeys(_STEP_FLAGS, False)
        self._find(chain_name, "chain").steps[step] = {"program_name": parse_name(program_name, self._user), **flags}

    def alter_chain(self, chain_name, step_name, attribute, value=None, char_value=None):
        step, attribute = self._find(chain_name, "chain").steps[parse_name(step_name, None)[1]], attribute.lower()
        if attribute in ("credential_name", "destination_name") and value is None:
            step[attribute] = self._find(char_value).key
        else:
            require(attribute in _STEP_FLAGS and isinstance(value, bool), 27469, f"{attribute} is not a step attribute")
            step[attribute] = value

    def drop_chain_step(self, chain_name, step_name, force=False):
        chain, step = self._idle_chain(chain_name, force), parse_name(step_name, None)[1]
        del chain.steps[step]
        if any(rule["chain"] == chain.key and step in rule["action"] for rule in self._store.rules.values()):
            chain.enabled = False

    def define_chain_rule(self, chain_name, condition, action, rule_name=None, comments=None):
        chain = self._find(chain_name, "chain")
        match = re.fullmatch(r"(?i)((?:AFTER [\d:]+ )?START|STOP|END)\s*(.*)", action)
        require(match, 27465, f"invalid value {action} for attribute action")
        steps = ",".join(f'"{step.strip().upper()}"' for step in match[2].split(","))
        action = f"{match[1].upper()} {match[2] if match[1].upper() == 'END' else steps} "
        key = parse_name(rule_name or f"SCHED_RULE${next(self._store.ids)}", self._user)
        self._store.rules[key] = {"chain": chain.key, "condition": condition, "action": action, "comments": comments}

    def drop_chain_rule(self, chain_name, rule_name, force=False):
        self._idle_chain(chain_name, force)
        del self._store.rules[parse_name(rule_name, self._user)]

    def _idle_chain(self, name, force):
        chain = self._find(name, "chain")
        require(force or not any(job.running for job in self._store.dependants(chain)), 27478, "the chain is running")
        return chain


class Scheduler(Jobs, Programs, Chains):
    def enable(self, name):
        self._store.enable(self._find(name))

    def disable(self, name, force=False):
        self._store.disable(self._find(name), force)

    def set_attribute(self, name, attribute, value, value2=None):
        if attribute.lower() == "event_spec":
            value = self._store.event_spec(value, value2, self._user)
        require(value is not None, 27465, f"invalid value NULL for attribute {attribute}")
        require(type(value) is not int, 6550, "PLS-00307: SET_ATTRIBUTE has no numeric overload")
        self._set(self._find(name), attribute.lower(), value)

    def get_attribute(self, name, attribute, value):
        """Only the BOOLEAN overload. Returns what goes into `value`."""
        thing = self._find(name)
        require(ATTRIBUTES[thing.kind].get(attribute.lower()) is bool, 27469, f"{attribute} is not a valid flag")
        return bool(thing[attribute.lower()])

    def set_attribute_null(self, name, attribute):
        self._set(self._find(name), attribute.lower(), None)

    def _set(self, thing, attribute, value):
        if (thing.kind, attribute) == ("group", "member_name"):
            thing.members = {self._member(each) for each in value.split(",")} if value else set()
            return
        self._store.assign(thing, attribute, value, self._user)
        if thing.enabled:
            counts, thing.enabled = (thing.run_count, thing.failure_count), False
            try:
                self._store.enable(thing)
            except Ora as error:
                raise Ora(27470, f"failed to re-enable {shown(thing.key)}\nORA-{error.code}: {error}") from None
            thing.run_count, thing.failure_count = counts

    def _member(self, text):
        return "@".join(part if part == "LOCAL" else shown(self._find(part).key) for part in text.split("@"))

    def create_schedule(self, schedule_name, repeat_interval, start_date=None, end_date=None, comments=None):
        require(repeat_interval or start_date, 27481, "a schedule needs a start date or a repeat interval")
        timing = {"start_date": start_date, "repeat_interval": repeat_interval, "end_date": end_date}
        self._create("schedule", schedule_name, **timing, comments=comments)

    def create_event_schedule(self, schedule_name, queue_spec, event_condition=None):
        event = self._store.event_spec(event_condition, queue_spec, self._user)
        self._create("schedule", schedule_name, event_spec=event)

    def create_file_watcher(self, file_watcher_name, directory_path, file_name, credential_name, enabled=True):
        credential = self._find(credential_name, "credential").key
        self._create("watcher", file_watcher_name).values["credential_name"] = credential

    def drop_file_watcher(self, file_watcher_name, force=False):
        self._store.drop(self._find(file_watcher_name, "watcher"), force)

    def drop_schedule(self, schedule_name, force=False):
        self._store.drop(self._find(schedule_name, "schedule"), force)

    def create_job_class(
        self,
        job_class_name,
        resource_consumer_group=None,
        service=None,
        logging_level=64,
        log_history=None,
        comments=None,
    ):
        values = {"resource_consumer_group": resource_consumer_group, "service": service, "log_history": log_history}
        self._create("class", job_class_name, True, **values, logging_level=logging_level, comments=comments)

    def drop_job_class(self, job_class_name, force=False):
        self._store.drop(self._find(job_class_name, "class"), force)

    def create_window(
        self, window_name, resource_plan, duration, schedule_name=NOT_GIVEN, start_date=NOT_GIVEN,
        repeat_interval=NOT_GIVEN, end_date=NOT_GIVEN, window_priority="LOW", comments=None,
    ):  # fmt: skip
        _one_form([start_date, repeat_interval, end_date], [schedule_name])
        timing = {"start_date": start_date, "repeat_interval": repeat_interval, "end_date": end_date}
        values = {"resource_plan": resource_plan, "duration": duration, "window_priority": window_priority}
        self._create("window", window_name, True, schedule_name=schedule_name, **timing, **values, comments=comments)

    def drop_window(self, window_name, force=False):
        window = self._find(window_name, "window")
        require(force or not window.running, 27480, f"window {shown(window.key)} is currently open")
        self._store.drop(window, force)

    def create_group(self, group_name, group_type, comments=None):
        require(group_type in ("WINDOW", "DB_DEST", "EXTERNAL_DEST"), 27465, f"invalid group type {group_type}")
        self._create("group", group_name, group_type == "WINDOW", comments=comments).values["group_type"] = group_type

    def drop_group(self, group_name, force=False):
        self._store.drop(self._find(group_name, "group"), force)

    def create_database_destination(self, destination_name, agent, tns_name, comments=None):
        self._create("destination", destination_name, agent=agent, connect_info=tns_name, comments=comments)

    def drop_database_destination(self, destination_name):
        self._store.drop(self._find(destination_name, "destination"))
