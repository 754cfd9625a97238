"""The simulator as tests see it."""

import contextlib
import secrets
import tempfile
import time
from functools import partial
from pathlib import Path

import pyodbc

from ..tds.listener import Listener
from ..tds.tls import Certificates
from .connection import Connection
from .drivers import FREETDS_DRIVER, connection_string
from .instance import Instance
from .journal import Journal
from .msdb.installation import install
from .msdb.service import MOMENT, Behaviour
from .msdb.step_runner import StepRunner
from .tsql.errors import Reach, SqlError, deadlock
from .tsql.transaction import MSDB_LOCK

CHANGING = tuple(f"sp_{verb}_" for verb in ("add", "update", "delete", "attach", "detach", "grant", "revoke"))


class SqlServerSimulator:
    """Listens on a free port of 127.0.0.1 inside a `with` block.

    `sa` is a sysadmin under every hosting; on RDS the built-in one is `rdsa`, and the master user is a login that you
    add with SQLAgentUserRole. With `target_servers` this is a master server, and so has the operator MSXOperator.
    With `executes_steps`, T-SQL steps really run, so they can hold only what the interpreter knows.
    Set `log_tsql` to False, here or later, to keep broken T-SQL out of the folder named by DBJOBS_TSQL_LOG.
    """

    def __init__(
        self,
        *,
        hosting="windows",
        major_version=16,
        timezone="UTC",
        case_sensitive=False,
        databases=(),
        target_servers=(),
        operators=(),
        proxies=(),
        log_tsql=True,
        executes_steps=False,
    ):
        self._journal = Journal(log_tsql)
        self._instance = Instance(hosting, major_version, timezone, case_sensitive, self._journal.log_text)
        self.server_name = self._instance.name
        self.sa_password = secrets.token_hex(12)
        self.add_login("sa", self.sa_password)
        for name in databases:
            self.add_database(name)
        if executes_steps:
            self._instance.msdb.service.run_step = partial(StepRunner, self._instance)
        install(self._instance.msdb, target_servers, operators, proxies)

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            certificates = Certificates(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            self._listener = Listener(
                lambda client: Connection(client, self._instance, certificates.context, self._journal).serve()
            )
            stack.callback(self._listener.close)
            self.port = self._listener.port
            self.ca_file = str(certificates.ca_file)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._instance.msdb.service.executions.clear()
        self._cleanup.close()

    @property
    def logins_seen(self):
        """(user, encrypted, app_name) for each attempt to log in, failed ones too."""
        return self._journal.logins_seen

    @property
    def batches(self):
        """The text of each batch in order, a prepared one each time it runs. Drivers' own batches are among them."""
        return self._journal.batches

    @property
    def round_trips(self):
        """Requests after login, drivers' own included."""
        return self._journal.round_trips

    @property
    def log_tsql(self):
        return self._journal.log_tsql

    @log_tsql.setter
    def log_tsql(self, enabled):
        self._journal.log_tsql = enabled

    def add_login(self, name, password, roles=("sysadmin",), proxies=()):
        """`proxies` are those that the jobs of a login who is not a sysadmin may use."""
        self._instance.add_login(name, password, roles, proxies)

    def add_database(self, name, users=()):
        """`users` are those, besides dbo and guest, that a step may run as."""
        self._instance.add_database(name, users)

    def secret_of(self, credential):
        """Which no query can read."""
        with self._msdb() as msdb:
            return msdb.credentials.first(name=credential)["secret"]

    def now(self):
        return self._instance.now()

    def advance(self, duration):
        """Moves the clock, and lets Agent disable the schedules that can never fire again."""
        with self._msdb() as msdb:
            self._instance.clock_offset += duration
            msdb.changed_schedules += msdb.sysschedules.find()

    def settle(self):
        """Returns once every run has ended, hangs, or sleeps in WAITFOR."""
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            with self._msdb() as msdb:
                executions = list(msdb.service.executions.values())
                if not any(execution.is_busy for execution in executions):
                    return
                if not any(execution.runner and execution.runner.is_busy for execution in executions):
                    self._instance.clock_offset += MOMENT
            time.sleep(0.001)
        raise TimeoutError("Jobs are still running")

    def set_replica(self, database, *, primary, writable=True):
        """Puts the database into this server's one group. A forwarder or geo-secondary is a primary, not writable."""
        self._instance.surroundings.set_replica(database, primary, writable)

    def copy_jobs_to_standby(self):
        """As RDS's rds_set_system_database_sync_objects."""
        self._instance.surroundings.copy_jobs_to_standby()

    def force_strict_encryption(self):
        self._instance.forces_strict_encryption = True

    def lost_by_agent(self):
        """What msdb still holds, and Agent was told is gone."""
        with self._msdb() as msdb:
            held = {("job", row["job_id"]) for row in msdb.sysjobservers.find(server_id=0)}
            held |= {("schedule", row["schedule_id"], row["job_id"]) for row in msdb.sysjobschedules.find()}
            return msdb.service.forgotten & (held | {("alert", row["id"]) for row in msdb.sysalerts.find()})

    def add_listener(self, name, address, contained=False):
        self._instance.surroundings.add_listener(name, address, contained)

    def set_ssis_reference(self, reference_id, folder, project, environment, environment_folder=None):
        """Only a sysadmin can read the catalog here."""
        self.add_database("SSISDB")
        self._instance.surroundings.set_ssis_reference(reference_id, folder, project, environment, environment_folder)

    def stop_agent(self):
        with self._msdb() as msdb:
            msdb.service.stop()

    def start_agent(self):
        """Restarts it, if it is running."""
        with self._msdb() as msdb:
            msdb.service.start()

    def fail_runs(self, job_name, error, step_name=None):
        """In runs that start from now on, this step fails, or else every step."""
        self._instance.msdb.service.behaviours[job_name] = Behaviour(error, step_name)

    def hang_runs(self, job_name, step_name=None):
        """In runs that start from now on, this step never ends, or else the first."""
        self._instance.msdb.service.behaviours[job_name] = Behaviour(None, step_name)

    def keep_all_history(self):
        self._instance.msdb.service.limits_history = False

    def add_history(self, job_name, step_id, status, started, duration, message="The step was simulated."):
        """Adds one row, as Agent would have at the time. Step 0 is the outcome, which has Agent's own message."""
        with self._msdb() as msdb:
            job, started = msdb.sysjobs.first(name=job_name), started.astimezone(self.now().tzinfo)
            if step_id:
                step = msdb.sysjobsteps.first(job_id=job["job_id"], step_id=step_id)
                msdb.service.log(job, step, status, started, started + duration, message)
            else:
                msdb.service.log_outcome(job, status, started, started + duration)

    def report_from_target(self, job_name, server_name, status, message):
        """What a target server uploads after a run of a multi-server job."""
        with self._msdb() as msdb:
            job_id = msdb.sysjobs.first(name=job_name)["job_id"]
            server_id = msdb.systargetservers.first(server_name=server_name)["server_id"]
            msdb.sysjobservers.update(
                msdb.sysjobservers.first(job_id=job_id, server_id=server_id),
                last_run_outcome=status,
                last_outcome_message=message,
                last_run_date=int(f"{self.now():%Y%m%d}"),
                last_run_time=int(f"{self.now():%H%M%S}"),
            )

    @contextlib.contextmanager
    def _msdb(self):
        instance = self._instance
        if instance.locks.acquire(MSDB_LOCK, object(), timeout_ms=10_000) < 0:
            raise TimeoutError("A client has left a transaction open")
        try:
            instance.msdb.catch_up()
            yield instance.msdb
            instance.msdb.commit()
        finally:
            instance.locks.release(MSDB_LOCK)

    def fail_next(self, procedure, error_number, message, skip=0):
        """Makes a call of `procedure` fail before it does anything, after letting `skip` calls through.

        1205 ends the transaction as a deadlock does (inside TRY it dooms it). Any other number is a refusal: severity
        16 and return code 1. Failures planned for one procedure come one after another.
        """
        error = deadlock(message) if error_number == 1205 else SqlError(error_number, message, reach=Reach.NOTHING)
        self._instance.plan_failure(procedure.rpartition(".")[2], error, skip)

    @contextlib.contextmanager
    def failing_calls(self, numbers, *, as_deadlocks):
        """Counts calls of any procedure from 0, and fails those with these numbers. Yields a function for the count."""
        calls = 0

        def count(_):
            nonlocal calls
            calls += 1
            if calls - 1 in numbers:
                raise deadlock() if as_deadlocks else SqlError(50000, "The call was made to fail.", reach=Reach.NOTHING)

        with self.before_each_call(count):
            yield lambda: calls

    @contextlib.contextmanager
    def failing_procedure(self, refused):
        """Fails every call of it. Yields a list of the procedures called that change something."""
        called = []

        def note(procedure):
            if procedure.startswith(CHANGING):
                called.append(procedure)
            if procedure == refused:
                raise SqlError(50000, "The call was made to fail.", reach=Reach.NOTHING)

        with self.before_each_call(note):
            yield called

    @contextlib.contextmanager
    def before_each_call(self, action):
        """`action` is given the procedure's name, on the caller's thread. Its own calls are left out."""

        def once(procedure):
            self._instance.before_call = lambda _: None
            try:
                action(procedure)
            finally:
                self._instance.before_call = once

        self._instance.before_call = once
        try:
            yield
        finally:
            self._instance.before_call = lambda _: None

    def drop_connections(self):
        """Cuts every client off, as a failover would."""
        self._listener.drop_connections()

    def connect(self, user="sa", driver=FREETDS_DRIVER, *, password=None, database="msdb", **keywords):
        """An autocommit pyodbc connection. `keywords` go into the connection string."""
        if password is None:
            password = self._instance.find_login(user).password
        text = connection_string(driver, self.port, user, password, database, **keywords)
        return pyodbc.connect(text, autocommit=True)
