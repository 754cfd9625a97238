"""The dictionary views. SQLite answers the queries, and so refuses a column that a view does not have."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from .store import EVENTS, JOB_FLAGS, LEVELS, SESSION_NLS
from .values import Ora, Timestamp, is_expression, parse_name, require, shown

_TIMING = "schedule_owner schedule_name start_date repeat_interval end_date"
_INTERVALS = ("max_run_duration", "schedule_limit", "duration", "evaluation_interval", "run_duration", "elapsed_time")
_ZONED = "\1"
# A DATE is a number of days, so that SQLite can do Oracle's arithmetic on it.
_DAY_ZERO, _DAY = datetime(2000, 1, 1, tzinfo=UTC), timedelta(days=1)
_VIEWS = {
    "all_scheduler_jobs": (
        "job",
        f"owner job_name job_subname job_style program_owner program_name job_type job_action number_of_arguments "
        f"{_TIMING} schedule_type job_class enabled state run_count failure_count deferred_drop job_priority max_runs "
        f"max_failures schedule_limit max_run_duration logging_level instance_id raise_events destination_owner "
        f"destination credential_owner credential_name connect_credential_owner connect_credential_name comments "
        f"system nls_env job_weight next_run_date {' '.join(JOB_FLAGS)} event_queue_owner event_queue_name "
        f"last_start_date event_queue_agent event_condition file_watcher_owner file_watcher_name",
    ),
    "all_scheduler_job_args": ("job", "owner job_name argument_position argument_name value"),
    "all_scheduler_notifications": ("job", "owner job_name recipient event sender subject body filter_condition"),
    "all_scheduler_programs": (
        "program",
        "owner program_name program_type program_action number_of_arguments enabled detached comments "
        "schedule_limit priority weight max_runs max_failures max_run_duration nls_env",
    ),
    "all_scheduler_program_args": (
        "program",
        "owner program_name argument_position argument_name argument_type metadata_attribute default_value",
    ),
    "all_scheduler_schedules": (
        "schedule",
        "owner schedule_name schedule_type start_date repeat_interval end_date comments",
    ),
    "all_scheduler_job_classes": (
        "class",
        "job_class_name resource_consumer_group service logging_level log_history comments",
    ),
    "all_scheduler_windows": (
        "window",
        f"window_name resource_plan {_TIMING} duration window_priority enabled active comments",
    ),
    "all_scheduler_groups": ("group", "owner group_name group_type enabled comments"),
    "all_scheduler_group_members": ("group", "owner group_name member_name"),
    "all_scheduler_wingroup_members": ("group", "window_group_name window_name"),
    "all_scheduler_chains": ("chain", "owner chain_name enabled evaluation_interval user_rule_set comments"),
    "all_scheduler_chain_steps": (
        "chain",
        "owner chain_name step_name program_owner program_name credential_owner credential_name destination "
        "skip pause pause_before restart_on_recovery restart_on_failure",
    ),
    "all_scheduler_chain_rules": ("chain", "owner chain_name rule_owner rule_name condition action comments"),
    "all_scheduler_db_dests": ("destination", "owner destination_name connect_info agent enabled comments"),
    "all_scheduler_external_dests": ("agent", "destination_name"),
    "all_scheduler_credentials": ("credential", "owner credential_name username database_role windows_domain comments"),
    "all_credentials": ("credential", "owner credential_name username windows_domain comments enabled"),
    "all_scheduler_job_run_details": (
        "job",
        "log_id log_date owner job_name job_subname status actual_start_date run_duration additional_info errors "
        "output",
    ),
    "all_scheduler_running_jobs": ("job", "owner job_name job_subname elapsed_time log_id"),
    "all_scheduler_running_chains": ("job", "owner job_name chain_owner chain_name start_date"),
    "all_objects": (None, "owner object_name object_id object_type"),
}


def select(store, user, privileges, sql, binds):
    """Returns the columns' names and the rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        for view in set(re.findall(r"(?:FROM|JOIN) ([\w$]+)", sql)):
            columns, rows = _contents(store, user, privileges, view)
            database.execute(f"CREATE TABLE {view} ({', '.join(columns)})")
            cells = ([_cell(row.get(column)) for column in columns] for row in rows)
            database.executemany(f"INSERT INTO {view} VALUES ({', '.join('?' * len(columns))})", cells)
            # Keeps a look-up for each row from taking the square of the time.
            if name := next((column for column in columns if column.endswith("_name")), None):
                database.execute(f"CREATE INDEX {view}_by_name ON {view} ({name})")
        database.create_function("TRUNC", 1, int)
        context = {"SID": 1, "SESSION_USER": user, "DB_NAME": "FREE", "CON_NAME": "FREEPDB1", "SERVER_HOST": "orahost"}
        database.create_function("SYS_CONTEXT", 2, lambda _, key: context[key])
        database.create_function("TO_CHAR", 2, _to_char)
        database.create_function("SYS_EXTRACT_UTC", 1, _in_utc)
        database.create_function("REGEXP_LIKE", -1, _regexp_like)
        try:
            sql = re.sub(r"(?i)\bSYSDATE\b", str((store.now - _DAY_ZERO) / _DAY), sql).replace(" / ", " * 1.0 / ")
            cursor = database.execute(
                re.sub(r"('[^']*')|:\d+", lambda found: found[1] or "?", sql).replace(
                    "SYSTIMESTAMP", f"'{_cell(Timestamp(store.now, 'UTC'))}'"
                ),
                binds,
            )
        except sqlite3.Error as error:
            raise Ora(904, f"invalid identifier: {error}") from None
        names = [column[0] for column in cursor.description]
        return names, [tuple(map(_fetched, names, row)) for row in cursor]


def _contents(store, user, privileges, view):
    if view == "dual":
        return ["dummy"], [{"dummy": "X"}]
    if view == "session_privs":
        return ["privilege"], [{"privilege": each} for each in privileges]
    if view == "all_scheduler_global_attribute":
        attributes = {"DEFAULT_TIMEZONE": store.default_timezone}
        attributes["EMAIL_SERVER"] = "127.0.0.1:25" if store.email_server else None
        attributes |= {"SCHEDULER_DISABLED": "TRUE"} if store.scheduler_disabled else {}
        return ["attribute_name", "value"], [{"attribute_name": key, "value": each} for key, each in attributes.items()]
    if view == "nls_session_parameters":
        return ["parameter", "value"], [{"parameter": name, "value": value} for name, value in SESSION_NLS.items()]
    if view == "v$parameter" and "MANAGE SCHEDULER" in privileges:
        return ["name", "value"], [{"name": "job_queue_processes", "value": str(store.job_queue_processes)}]
    if view == "v$session_connect_info":
        services = ["Encryption service", *([f"{store.cipher} Encryption service adapter"] if store.cipher else [])]
        rows = [{"sid": 1, "network_service_banner": f"{each} for Linux: Version 19.0.0.0.0"} for each in services]
        return ["sid", "network_service_banner"], rows
    if view == "product_component_version":
        return ["product", "version"], [{"product": "Oracle Database simulator", "version": "19.0.0.0.0"}]
    if view == "all_arguments":
        columns = ["owner", "package_name", "object_name", "position", "argument_name", "data_level"]
        return columns, [
            dict(zip(columns, (*key, position, name, 0), strict=True))
            for key, names in store.procedures.items()
            for position, name in enumerate(names, 1)
        ]
    if view == "all_synonyms":
        rows = [{"synonym_name": name, "table_name": target} for name, target in store.synonyms.items()]
        return ["synonym_name", "table_name"], rows
    require(view in _VIEWS, 942, f"table or view {view} does not exist")
    kind, columns = _VIEWS[view][0], _VIEWS[view][1].split()
    if view == "all_scheduler_job_run_details":
        # The log outlives a job.
        runs = (run for run in store.log if run["job"][0] == user or "CREATE ANY JOB" in privileges)
        return columns, [run | {"owner": run["job"][0], "job_name": run["job"][1]} for run in runs]
    name_column = next(column for column in columns if column.endswith("_name"))
    return columns, [
        _columns(thing) | _split(part) | {name_column: thing.key[1]}
        for thing in store.things.values()
        if kind in (None, thing.kind) and _is_visible(thing, user, privileges)
        for part in _parts(store, thing, view.removeprefix("all_scheduler_"))
    ]


def _is_visible(thing, user, privileges):
    right = "MANAGE SCHEDULER" if thing.key[0] == "SYS" else "CREATE ANY JOB"
    return thing.kind in ("schedule", "window", "agent") or thing.key[0] == user or right in privileges


def _parts(store, thing, view):
    match view:
        case "jobs" if thing["database_role"] == "LOGICAL STANDBY":
            return []  # This database is a primary, and the view lists only the jobs of its role.
        case "job_args":
            defined = store.things[thing["program_name"]].arguments if thing["program_name"] else {}
            return [
                {"argument_position": key, "argument_name": defined.get(key, {}).get("argument_name"), "value": value}
                for key, value in thing.arguments.items()
            ]
        case "program_args":
            return [
                {"argument_position": key, "default_value": "<NO VALUE>"} | each
                for key, each in thing.arguments.items()
            ]
        case "notifications":
            return [{"recipient": to, "event": event} | mail for (to, event), mail in thing.notifications.items()]
        case "all_objects" if thing.style != "REGULAR":
            return []  # A lightweight job is no schema object.
        case "running_jobs":
            return [{"log_id": thing.id, "elapsed_time": timedelta(seconds=1)}] * thing.running
        case "running_chains":
            is_under_way = thing.running and thing["job_type"] == "CHAIN"
            began = Timestamp(store.now, "UTC")
            return [{"chain_name": parse_name(thing["job_action"], None), "start_date": began}] if is_under_way else []
        case "group_members":
            return [{"member_name": member} for member in thing.members]
        case "wingroup_members":
            return [
                {"window_name": member.split('"')[-2]} for member in thing.members if thing["group_type"] == "WINDOW"
            ]
        case "chain_steps":
            return [{"step_name": name} | step for name, step in thing.steps.items()]
        case "chain_rules":
            return [rule | {"rule_name": key} for key, rule in store.rules.items() if rule["chain"] == thing.key]
    return [{}]


def _columns(thing):
    events = [f"JOB_{event}" for bit, event in enumerate(EVENTS) if (thing["raise_events"] or 0) >> bit & 1]
    return (
        _split(thing.values)
        | _event_columns(thing["event_spec"])
        | {
            "owner": thing.key[0],
            "object_id": thing.id,
            "object_type": "JOB" if thing.kind == "job" else None,
            "job_style": thing.style,
            "system": bool(thing["system"]),
            "schedule_type": _schedule_type(thing),
            "enabled": thing.enabled,
            "active": thing.running,
            "state": "RUNNING" if thing.running else thing.state,
            "run_count": thing.run_count,
            "last_start_date": thing.last_start,
            "failure_count": thing.failure_count,
            "deferred_drop": thing.deferred_drop,
            "logging_level": LEVELS.get(thing["logging_level"]),
            "raise_events": ",".join(events) or None,
        }
    )


def _event_columns(event):
    if event is None:
        return {}
    source = {"file_watcher_name" if event.is_watcher else "event_queue_name": event.source}
    return _split(source) | {"event_queue_agent": event.agent, "event_condition": event.condition}


def _schedule_type(thing):
    if event := thing["event_spec"]:
        return "FILE_WATCHER" if event.is_watcher else "EVENT"
    if is_expression(thing["repeat_interval"]):
        return "PLSQL"
    types = {"schedule_name": "NAMED", "repeat_interval": "CALENDAR", "start_date": "ONCE"}
    return next((name for attribute, name in types.items() if thing[attribute]), "IMMEDIATE")


def _split(values):
    """A reference shows as an owner and a name."""
    columns = {}
    for attribute, value in values.items():
        if isinstance(value, tuple):
            columns[f"{attribute.removesuffix('_name')}_owner"] = value[0]
            value = shown(value) if attribute == "agent" else value[1]
        columns["destination" if attribute == "destination_name" else attribute] = value
    return columns


def _cell(value):
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        return int(value.total_seconds())
    # The fraction is there so that times of one zone sort as text.
    return f"{_ZONED}{value.moment:%Y-%m-%d %H:%M:%S.%f} {value.zone}" if isinstance(value, Timestamp) else value


def _fetched(column, value):
    require(not str(value).startswith(_ZONED), 3001, f"the driver could not fetch {column}, which has a zone")
    return timedelta(seconds=value) if column in _INTERVALS and value is not None else value


def _in_utc(value):
    return value and _cell(Timestamp(Timestamp.parse(value[1:]).moment.astimezone(UTC), "UTC"))


def _to_char(value, form):
    if isinstance(value, int | float):
        value = _cell(Timestamp(_DAY_ZERO + timedelta(seconds=round(value * _DAY.total_seconds())), "UTC"))
    if value is None:
        return None
    parts = {"YYYY-MM-DD HH24:MI:SS": value[1:20], ".FF6": value[20:27], " TZR": value[27:]}
    require(re.fullmatch(r"YYYY-MM-DD HH24:MI:SS(\.FF6)?( TZR)?", form), 1821, "date format not recognized")
    return "".join(text for element, text in parts.items() if element in form)


def _regexp_like(text, pattern, options=""):
    return bool(text and re.search(pattern, text, re.I if "i" in options else 0))
