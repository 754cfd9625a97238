"""The sp_sjob procedures. A refusal is an error where its number is known, or else a line and a negative status."""

import re
from datetime import datetime

from .storage import WEEKDAYS

JOBS, SCHEDULES, LINKS, COMMANDS = "js_jobs", "js_schedules", "js_scheduledjobs", "js_commands"
HISTORY = "js_history"
TABLES = {"jname": JOBS, "sname": SCHEDULES, "sjname": LINKS}
TIMING_KEYS = ("repeats", "days", "dates", "starttime", "endtime", "startdate", "enddate")
UNDER_WAY = ("R1", "R2", "C1", "T1", "X1")
UNITS = ("minute", "minutes", "hours", "days", "mm", "hh", "dd", "m", "h", "d")
PARAMETERS = {
    **{f"sp_sjob{verb}": {"@name": 128, "@option": 1800} for verb in ("create", "modify", "drop", "control")},
    "sp_sjobcmd": {"@name": 128, "@option": 1800, "@text": 1800},
}


class Refusal(Exception):
    def __init__(self, text, number=None):
        super().__init__(text)
        self.number = number


class Procedures:
    def __init__(self, storage, login, is_admin, now, strict=False):
        self._storage, self._encoding, self._strict = storage, storage.encoding, strict
        self._login, self._is_admin, self._now = login, is_admin, now

    def sp_sjobcreate(self, name, option=""):
        table, name = _split_name(name)
        options = _options(option)
        if self._strict and (needed := {JOBS: "jcmd", LINKS: "server"}.get(table)) and needed not in options:
            raise Refusal(f"{needed} was not supplied.", 19048)
        values = {"name": self._new_name(table, name), "owner": self._login, "properties": self._encoding.no_properties}
        command = options.pop("jcmd", None) if table == JOBS else None
        if table == LINKS:
            job = self._find(JOBS, options.pop("jname", ""))
            schedule = self._find(SCHEDULES, options.pop("sname", ""))
            values |= {"job_id": job["id"], "sched_id": schedule["id"], "enabled": 1}
            values["server"] = self._encoding.local_server
            values["timeout"] = job["default_timeout"] if self._encoding.copies_timeout else None
        new_id = self._storage.next_id(table)
        values |= self._columns(table, new_id, options, afresh=True)
        self._storage.insert(table, id=new_id, **values)
        if command:
            self._storage.insert(COMMANDS, job_id=new_id, seqno=0, text=command)
        return new_id

    def sp_sjobmodify(self, name, option):
        table, name = _split_name(name)
        row, options = self._find(table, name), _options(option)
        values = {}
        if new_name := options.pop(next(key for key in TABLES if TABLES[key] == table), None):
            values["name"] = self._new_name(table, new_name)
        reset = table == SCHEDULES and options.pop("reset", None) == "true"
        self._storage.update(table, row["id"], **values, **self._columns(table, row["id"], options, afresh=reset))
        return 0

    def sp_sjobcmd(self, name, option, text=None):
        table, name = _split_name(name)
        if table != JOBS or (option, text is None) not in (("add", False), ("drop", True)):
            raise Refusal("sp_sjobcmd takes a job, and add with a text or drop without.")
        job_id = self._find(JOBS, name)["id"]
        if option == "drop":
            self._storage.delete(COMMANDS, job_id=job_id)
        else:
            (count,) = self._storage.db.execute("select count(*) from js_commands where jcmd_job_id = ?", [job_id])
            self._storage.insert(COMMANDS, job_id=job_id, seqno=count[0], text=text)
        return 0

    def sp_sjobcontrol(self, name, option):
        table, name = _split_name(name)
        action = option.removesuffix(",all_users")
        if table != LINKS or action not in ("enable", "disable", "run_now", "terminate"):
            raise Refusal(f"Unknown option '{option}'.")
        row = self._find(LINKS, name, all_users=action != option)
        if action == "run_now":
            self._storage.running_sql[row["id"]] = self._storage.command(row["job_id"])
            self._storage.insert(HISTORY, sjobid=row["id"], state="R2", exit_code=0, jobstart=self._now.isoformat())
        elif action == "terminate":
            self._storage.end_runs(row["id"], "T2", 0, self._now)
        else:
            self._storage.update(LINKS, row["id"], enabled=int(action == "enable"))
        return 0

    def sp_sjobdrop(self, name, option=None):
        if option not in (None, "all_users"):
            raise Refusal(f"Unknown option '{option}'.")
        table, name = _split_name(name)
        row = self._find(table, name, all_users=bool(option))
        if table == LINKS and any(run["state"] in UNDER_WAY for run in self._storage.find(HISTORY, sjobid=row["id"])):
            raise Refusal(f"A running job is using '{row['name']}'.", 19072)
        if table != LINKS and self._storage.find(LINKS, **{"job_id" if table == JOBS else "sched_id": row["id"]}):
            raise Refusal(f"'{row['name']}' is used by a scheduled job.", 19079)
        self._storage.delete(table, id=row["id"])
        if table == JOBS:
            self._storage.delete(COMMANDS, job_id=row["id"])
        return 0

    def _find(self, table, name, all_users=None):
        """`all_users` is None for a procedure that needs no such option."""
        if all_users and not self._is_admin:
            raise Refusal("all_users takes js_admin_role.", 19077)
        rows = self._storage.find(table, **({"id": int(name)} if name.isdigit() else {"name": name}))
        if not rows or not (rows[0]["owner"] == self._login or (self._is_admin and all_users is not False)):
            raise Refusal(f"'{name}' was not found.")
        if len(rows) > 1:
            raise Refusal(f"Several scheduled jobs are called '{name}'.", 19071)
        return rows[0]

    def _new_name(self, table, name):
        if not name or name[0].isdigit():
            raise Refusal(f"The name '{name}' starts with a digit.", 19055)
        if table != LINKS and self._storage.find(table, name=name):
            raise Refusal(f"The name '{name}' is in use.")
        return name

    def _columns(self, table, row_id, options, afresh):
        values = self._timing(row_id, options, afresh) if table == SCHEDULES else {}
        for key, value in options.items():
            match table, key:
                case ("js_jobs", "jdesc") | ("js_schedules", "sdesc"):
                    values["description"] = value
                case ("js_jobs", "default_timeout") | ("js_scheduledjobs", "timeout") if value.isdigit():
                    if self._strict and not int(value):
                        raise Refusal(f"{key} must be a positive integer.", 19060)
                    values[key] = self._encoding.timeout(int(value))
                case "js_scheduledjobs", "server":
                    values[key] = value
                case "js_scheduledjobs", "sjproperties" if value == "delete_on_completion":
                    values["properties"] = self._encoding.no_properties + 8
                case ("js_jobs", "jproperties") | ("js_schedules", "sproperties") if value == "shared":
                    values["properties"] = self._encoding.no_properties + 2
                case _:
                    raise Refusal(f"Unknown option '{key}'.")
        return values

    def _timing(self, row_id, options, afresh):
        given = {key: options.pop(key) for key in TIMING_KEYS if key in options}
        values = {}
        if given.get("starttime", "") > given.get("endtime", "00:00" if self._strict else "24:00"):
            raise Refusal("The start time is later than the end time.", 19067)
        if afresh:
            if "repeats" in given and not {"starttime", "endtime"} <= given.keys():
                raise Refusal("A repeating schedule needs a start time and an end time.")
            values = dict.fromkeys(("interval", "interval_units", "days", "dates", "enddate"))
            given = {"starttime": "00:00", "endtime": "00:00", "startdate": f"{self._now:%Y%m%d}"} | given
        counts_days = re.fullmatch(r"(?!1d)\d+d.*", given.get("repeats", ""))
        if ("days" in given) + ("dates" in given) + bool(counts_days) > 1:
            raise Refusal("days, dates and a repeat of more than a day exclude each other.")
        for key, text in given.items():
            try:
                values |= self._encode(key, text)
            except ValueError:
                raise Refusal(f"'{text}' is not valid for {key}.") from None
        self._storage.timings[row_id] = given if afresh else self._storage.timings[row_id] | given
        return values

    def _encode(self, key, text):
        encoding, items = self._encoding, text.split(":")
        units = UNITS if self._strict else (*UNITS, "hour", "day")
        if key == "repeats" and (repeat := re.fullmatch(rf"(\d+)({'|'.join(units)})", text)):
            return {"interval": int(repeat[1]), "interval_units": repeat[2][0]}
        if key == "days" and set(items) <= set(WEEKDAYS):
            return {key: encoding.days(items)}
        if key == "dates" and all(1 <= int(item) <= 32 for item in items):
            return {key: encoding.dates([int(item) for item in items])}
        if key.endswith("time"):
            return {key: encoding.time(datetime.strptime(text, "%H:%M"))}
        if key.endswith("date"):
            return {key: encoding.date(datetime.strptime(text, "%Y%m%d"))}
        raise ValueError(text)


def _split_name(name):
    key, separator, rest = name.partition("=")
    if separator and key not in TABLES:
        raise Refusal(f"Unknown name prefix '{key}'.")
    return (TABLES[key], rest) if separator else (LINKS, name)


def _options(text):
    """Every comma separates, as no escape is known."""
    pairs = [item.lstrip(" ").partition("=") for item in text.split(",")] if text else []
    if bare := [key for key, separator, _ in pairs if not separator]:
        raise Refusal(f"Unknown option '{bare[0]}'.")
    return {key: value for key, _, value in pairs}
