"""sybmgmtdb's tables, in SQLite. Few of the real encodings are known, so there are two made-up sets."""

import sqlite3
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

NAME, DESCRIPTION = 64, 128
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

sqlite3.register_converter("ase_datetime", lambda data: datetime.fromisoformat(data.decode()))


class Encoding(NamedTuple):
    days: Callable
    dates: Callable
    time: Callable
    date: Callable
    timeout: Callable
    moment_type: str
    local_server: str | None
    no_properties: int
    piece_bytes: int
    reuses_ids: bool
    copies_timeout: bool
    strict: bool
    """It takes only the calls that a real server is known to take, where the other takes all that one might."""
    default_exit_code: int
    active_role: int


USUAL = Encoding(
    days=lambda days: sum(1 << WEEKDAYS.index(day) for day in days),
    dates=lambda dates: f"{sum(1 << number - 1 for number in dates):08x}",
    time=lambda moment: moment.isoformat(),
    date=lambda moment: moment.isoformat(),
    timeout=lambda minutes: minutes,
    moment_type="ase_datetime",
    local_server=None,
    no_properties=0,
    piece_bytes=1800,
    reuses_ids=False,
    copies_timeout=False,
    strict=False,
    default_exit_code=1,
    active_role=1,
)
OTHER = Encoding(
    days=lambda days: "".join("NY"[day in days] for day in reversed(WEEKDAYS)),
    dates=lambda dates: "/".join(str(number - 1) for number in sorted(dates)),
    time=lambda moment: moment.hour * 60 + moment.minute,
    date=lambda moment: moment.toordinal(),
    timeout=lambda minutes: minutes * 60,
    moment_type="int",
    local_server="SIMULATOR",
    no_properties=4096,
    piece_bytes=255,
    reuses_ids=True,
    copies_timeout=True,
    strict=True,
    default_exit_code=0,
    active_role=2,
)


def _tables(encoding):
    """A number is a varchar's width in bytes."""
    moments = dict.fromkeys(("startdate", "starttime", "enddate", "endtime"), encoding.moment_type)
    common = {"id": "int", "name": NAME, "owner": 30, "properties": "int"}
    timing = {"interval": "int", "interval_units": "", "days": "", "dates": "", **moments}
    link = {"job_id": "int", "sched_id": "int", "enabled": "int", "server": NAME, "locale": 30, "timeout": "int"}
    run = {"sjobid": "int", "spid": "int", "state": 2, "exit_code": "int", "atat_error": "int"}
    unused = {"uproperties": 255, "created": "ase_datetime"}
    by_prefix = {
        ("js_jobs", "job_"): {**common, "description": DESCRIPTION, "default_timeout": "int", **unused},
        ("js_commands", "jcmd_"): {"job_id": "int", "seqno": "int", "text": encoding.piece_bytes},
        ("js_schedules", "sched_"): {**common, "description": DESCRIPTION, **timing},
        ("js_scheduledjobs", "sjob_"): common | link,
        ("js_history", "jsh_"): run | dict.fromkeys(("jobstart", "jobend"), "ase_datetime"),
    }
    return {table: (prefix, columns) for (table, prefix), columns in by_prefix.items()}


def cut(text, size):
    return text.encode()[:size].decode(errors="ignore")


class Storage:
    """Its methods name columns without their table's prefix."""

    def __init__(self, encoding, procedures, servers):
        self.encoding = encoding
        self._tables = _tables(encoding)
        self._last_id = 0
        self.renamed = {}
        self.running_sql = {}
        """What the last run of each scheduled job began with."""
        self.timings = {}
        """Each schedule's options, by id."""
        detect = sqlite3.PARSE_DECLTYPES | sqlite3.PARSE_COLNAMES
        self.db = sqlite3.connect(":memory:", check_same_thread=False, detect_types=detect, isolation_level=None)
        self.db.executescript(
            "create table sysobjects (id, name); create table syscolumns (id, name, length);"
            "create table sysservers (srvname);"
            "create table sysconfigures (name, value); insert into sysconfigures values ('enable job scheduler', 1)"
        )
        self.db.executemany("insert into sysservers values (?)", [(name,) for name in servers])
        objects = dict(procedures)
        for table, (prefix, columns) in self._tables.items():
            declared = (f"{prefix}{name} {kind if isinstance(kind, str) else 'text'}" for name, kind in columns.items())
            self.db.execute(f"create table {table} ({', '.join(declared)})")
            objects[table] = {prefix + name: kind if isinstance(kind, int) else 4 for name, kind in columns.items()}
        for number, (name, parts) in enumerate(objects.items()):
            self.db.execute("insert into sysobjects values (?, ?)", (number, name))
            self.db.executemany("insert into syscolumns values (?, ?, ?)", [(number, *part) for part in parts.items()])

    def find(self, table, **equal):
        prefix, columns = self._tables[table]
        rows = self.db.execute(f"select * from {table} where {_tests(prefix, equal)}", [*equal.values()])
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def command(self, job_id):
        pieces = sorted(self.find("js_commands", job_id=job_id), key=lambda piece: piece["seqno"])
        return "".join(piece["text"] for piece in pieces)

    def insert(self, table, **values):
        stored = self._stored(table, values)
        marks = ", ".join("?" * len(stored))
        self.db.execute(f"insert into {table} ({', '.join(stored)}) values ({marks})", [*stored.values()])

    def update(self, table, row_id, **values):
        for column, value in self._stored(table, values).items():
            self.db.execute(f"update {table} set {column} = ? where {self._tables[table][0]}id = ?", (value, row_id))

    def delete(self, table, **equal):
        self.db.execute(f"delete from {table} where {_tests(self._tables[table][0], equal)}", [*equal.values()])

    def next_id(self, table):
        if self.encoding.reuses_ids:
            return self.db.execute(f"select coalesce(max({self._tables[table][0]}id), 0) + 1 from {table}").fetchone()[
                0
            ]
        self._last_id += 1
        return self._last_id

    def end_runs(self, link_id, state, exit_code, now, error=0):
        self.db.execute(
            "update js_history set jsh_state = ?, jsh_exit_code = ?, jsh_jobend = ?, jsh_atat_error = ?"
            " where jsh_sjobid = ? and jsh_jobend is null",
            (state, exit_code, now.isoformat(), error, link_id),
        )

    def rename_column(self, old, new):
        """For clients, to whom None hides it."""
        self.renamed[old] = new
        self.db.execute("update syscolumns set name = ? where name = ?", (new or old, old))
        if new is None:
            self.db.execute("delete from syscolumns where name = ?", [old])

    def _stored(self, table, values):
        """A varchar column cuts silently, strips trailing blanks, and keeps an empty string as one blank."""
        prefix, columns = self._tables[table]
        return {
            prefix + name: (cut(value, columns[name]).rstrip(" ") or " ")
            if isinstance(columns[name], int) and value is not None
            else value
            for name, value in values.items()
        }


def _tests(prefix, equal):
    return " and ".join(f"{prefix}{column} = ?" for column in equal) or "1"
