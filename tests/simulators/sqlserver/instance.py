"""What all sessions share: the server's identity, clock, logins, databases and objects."""

import functools
import itertools
import threading
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tzlocal.windows_tz import tz_win

from .logins import AGENT_XPS, SERVER_ROLES, Login
from .msdb import PROCEDURES, Msdb
from .surroundings import Surroundings
from .tsql import system_procedures
from .tsql.batch_parser import compile_batch
from .tsql.errors import SqlError
from .tsql.expression_parser import parse_parameters
from .tsql.locks import Locks
from .tsql.procedures import procedures_in
from .tsql.values import Collation

HOSTINGS = ("windows", "linux", "managedInstance", "rds")
RELEASE_YEARS = {11: 2012, 12: 2014, 13: 2016, 14: 2017, 15: 2019, 16: 2022, 17: 2025}


@dataclass
class Database:
    id: int
    name: str
    users: tuple


@dataclass
class PlannedFailure:
    procedure: str
    error: SqlError
    calls_to_skip: int


class Instance:
    name = "SQLSIM"
    step_app_name = "SQLAgent - TSQL JobStep (Job {} : Step {})"

    def __init__(self, hosting, major_version, timezone, case_sensitive, log_text):
        if hosting not in HOSTINGS:
            raise ValueError(f"Unknown hosting {hosting!r}; choose from {HOSTINGS}")
        if major_version not in RELEASE_YEARS:
            raise ValueError(f"Unknown major version {major_version!r}; choose from {list(RELEASE_YEARS)}")
        self.hosting = hosting
        self.major_version = major_version
        self.is_managed_instance = hosting == "managedInstance"
        self.names_its_time_zone = major_version >= 16 or self.is_managed_instance
        self.windows_zone = tz_win[timezone]
        self.clock_offset = timedelta()
        self.collation = Collation(case_sensitive)
        self.log_text = log_text
        self.forces_strict_encryption = False
        self.locks = Locks()
        self.session_ids = itertools.cycle(range(51, 32768))
        self.compile = functools.lru_cache(maxsize=128)(self._compile)
        self._zone = ZoneInfo(timezone)
        self._logins = {}
        self._databases = {}
        self._database_ids = itertools.count(1)
        self._failures = []
        self.before_call = lambda procedure: None
        self._failures_lock = threading.Lock()
        self._system_procedures = self._by_name(procedures_in(system_procedures)) | {"sp_executesql": None}
        self._msdb_procedures = self._by_name(PROCEDURES)
        self.msdb = Msdb(self.collation, self.now, self.name)
        self._relations = self._by_name(self.msdb.relations)
        self.surroundings = Surroundings(self.collation)
        self._system_views = self._by_name(self.msdb.system_views) | self.surroundings.system_views
        for name in ("master", "tempdb", "model", "msdb"):
            self.add_database(name)
        if hosting == "rds":
            self.add_database("rdsadmin")
            self.add_login("rdsa", None, ["sysadmin"])

    def now(self):
        return (datetime.now(UTC) + self.clock_offset).astimezone(self._zone)

    @property
    def version_text(self):
        if self.is_managed_instance:
            return "Microsoft SQL Azure (RTM) - 12.0.2000.8 \n\tSimulated\n"
        system = "Linux (Ubuntu 22.04 LTS) <X64>" if self.hosting == "linux" else "Windows Server 2022 10.0 <X64>"
        return (
            f"Microsoft SQL Server {RELEASE_YEARS[self.major_version]} (RTM) - {self.major_version}.0.1000.6 (X64) "
            f"\n\tSimulated\n\tDeveloper Edition (64-bit) on {system}"
        )

    def server_property(self, name):
        """NULL for an unknown name, as on a real server."""
        return {
            "collation": f"SQL_Latin1_General_CP1_{'CS' if self.collation.case_sensitive else 'CI'}_AS",
            "edition": "SQL Azure" if self.is_managed_instance else "Developer Edition (64-bit)",
            "engineedition": 8 if self.is_managed_instance else 3,
            "ishadrenabled": int(self.surroundings.has_groups),
            "machinename": None if self.is_managed_instance else self.name,
            "productmajorversion": str(self.major_version),
            "productversion": f"{self.major_version}.0.1000.6",
            "servername": self.name,
        }.get(name.lower())

    def add_login(self, name, password, roles, proxies=()):
        """Adding a name again changes the login, and keeps what it owns."""
        sid = self.sid_of(name) or (uuid.uuid4().bytes if self._logins else b"\x01")
        self._logins[self.collation.key(name)] = Login(name, password, sid, roles, proxies)

    def drop_login(self, name):
        del self._logins[self.collation.key(name)]

    def find_login(self, name):
        return self._logins.get(self.collation.key(name))

    def login_with_sid(self, sid):
        return next((login for login in list(self._logins.values()) if login.sid == sid), None)

    def sid_of(self, name):
        return (login := self.find_login(name)) and login.sid

    def name_of(self, sid):
        role = next((name for name in SERVER_ROLES if name.encode() == sid), None)
        return role or ((login := self.login_with_sid(sid)) and login.name)

    def add_database(self, name, users=()):
        if not self.find_database(name):
            self.surroundings.databases.insert(name=name, state_desc="ONLINE")
        database_id = self.database_id(name) or next(self._database_ids)
        self._databases[self.collation.key(name)] = Database(database_id, name, ("dbo", "guest", *users))

    def find_database(self, name):
        return self._databases.get(self.collation.key(name))

    def database_id(self, name):
        return (database := self.find_database(name)) and database.id

    def database_name(self, database_id):
        return next((database.name for database in list(self._databases.values()) if database.id == database_id), None)

    def require_database(self, name):
        if database := self.find_database(name):
            return database.name
        raise SqlError(911, f"Database '{name}' does not exist.")

    def find_relation(self, parts, current_database):
        database, schema, name = self._qualify(parts, current_database)
        if database == "msdb" and schema in ("", "dbo") and name in self._relations:
            return self._relations[name]
        if (database, schema, self.hosting) == ("msdb", "dbo", "rds") and name in self.surroundings.rds_functions:
            return self.surroundings.rds_functions[name]
        if schema == "sys" and name in self._system_views:
            return self._system_views[name]
        has_catalog = database == self.collation.key("SSISDB") and self.find_database("SSISDB")
        if has_catalog and schema == "catalog" and name in self.surroundings.ssis_views:
            return self.surroundings.ssis_views[name]
        raise SqlError(208, f"Invalid object name '{'.'.join(parts)}'.")

    def find_procedure(self, parts, current_database):
        """Returns the database that the procedure runs in, and the procedure, which is None for sp_executesql."""
        database, schema, name = self._qualify(parts, current_database)
        if schema in ("", "dbo", "sys") and name in self._system_procedures:
            return self.require_database(database), self._system_procedures[name]
        if database == "msdb" and schema in ("", "dbo") and name in self._msdb_procedures:
            return database, self._msdb_procedures[name]
        raise SqlError(2812, f"Could not find stored procedure '{'.'.join(parts)}'.")

    def may_execute(self, login, name, current_database):
        """None for an object that is not there."""
        parts = tuple(name.split("."))
        if parts[-1] in AGENT_XPS and parts[-2:-1] == ("sys",):
            return int(login.acts_as(parts[-1]))
        try:
            return int(login.acts_as(self.find_procedure(parts, current_database)[1].granted_to))
        except SqlError:
            return None

    def plan_failure(self, procedure, error, calls_to_skip):
        if procedure not in self._msdb_procedures and procedure not in self._system_procedures:
            raise ValueError(f"Unknown procedure {procedure!r}")
        with self._failures_lock:
            self._failures.append(PlannedFailure(procedure, error, calls_to_skip))

    def raise_planned_failure(self, procedure):
        self.before_call(procedure)
        with self._failures_lock:
            failure = next((failure for failure in self._failures if failure.procedure == procedure), None)
            if failure is None:
                return
            if not failure.calls_to_skip:
                self._failures.remove(failure)
                raise failure.error
            failure.calls_to_skip -= 1

    def _compile(self, text, declarations, database):
        parameters = parse_parameters(declarations)
        return parameters, compile_batch(text, parameters, self, database)

    def _qualify(self, parts, current_database):
        if len(parts) > 3:
            raise SqlError(7202, f"Could not find server '{parts[0]}' in sys.servers.", severity=11)
        return map(self.collation.key, (current_database, "")[: 3 - len(parts)] + parts)

    def _by_name(self, objects):
        return {self.collation.key(item.name): item for item in objects}
