"""The simulator as tests see it."""

import re
import secrets
import threading
from datetime import UTC, datetime, timedelta

from ..tds.listener import Listener
from .procedures import HISTORY, JOBS, LINKS, PARAMETERS, Procedures, Refusal
from .scheduler import is_due
from .session import Session, SqlError
from .storage import USUAL, Storage

_MINUTE = timedelta(minutes=1)


class AseSimulator:
    """Listens on a free port of 127.0.0.1 inside a `with` block. Its clock is on UTC, and it runs no SQL."""

    def __init__(self, encoding=USUAL, target_servers=()):
        self.password = secrets.token_hex(12)
        self.roles = {"admin": {"js_admin_role"}, "deploy": {"js_user_role"}, "other": {"js_user_role"}, "guest": set()}
        self.storage = Storage(encoding, PARAMETERS, ("SIMULATOR", *target_servers))
        self.lock = threading.RLock()
        self.batches = []
        self.passwords_in_clear = 0
        self.clock_offset = timedelta()
        self.endless = set()
        """The names of jobs whose runs last until something ends them."""
        self.logs_errors = True
        """Whether a run that meets an SQL error shows it, by its exit code or else by the error's number."""
        self._last_look = None
        self.intercept = None
        """Stands between a client and each procedure: `intercept(procedure, arguments, run)` returns the status."""
        self.before_statement = lambda: None
        """Called before each procedure and query of a client. It may raise `SqlError`."""
        for function in ("getdate", "getutcdate"):
            self.storage.db.create_function(function, 0, lambda: self.now().isoformat())

    def __enter__(self):
        self._listener = Listener(lambda client: Session(client, self).serve())
        self.port = self._listener.port
        return self

    def __exit__(self, *_):
        self._listener.close()

    def now(self):
        return datetime.now(UTC).replace(tzinfo=None, microsecond=0) + self.clock_offset

    def finish_runs(self):
        """A run succeeds after a second, unless it is endless, or its SQL opens with a wait or a division by zero."""
        now, code = self.now(), self.storage.encoding.default_exit_code
        for run in self.find(HISTORY, state="R2"):
            (link,) = self.find(LINKS, id=run["sjobid"])
            (job,) = self.find(JOBS, id=link["job_id"])
            sql, limit = self.storage.running_sql.get(link["id"], ""), link["timeout"] or job["default_timeout"]
            delay = re.match(r"waitfor delay '00:(\d\d):00'", sql)
            ended = run["jobstart"] + (int(delay[1]) * _MINUTE if delay else timedelta(seconds=1))
            ended = datetime.max if job["name"] in self.endless else ended
            if limit and self.storage.encoding.timeout((min(now, ended) - run["jobstart"]) // _MINUTE) >= limit:
                self.storage.end_runs(link["id"], "X2", 0, now)
            elif ended <= now:
                error = 3607 if sql.startswith("select 1 / 0") and self.logs_errors else 0
                self.storage.end_runs(link["id"], "C2", 2 if error and code else code, ended, error)

    def run_for_a_minute(self):
        """Moves the clock on, and starts what falls due. Nothing else starts a job by its schedule."""
        with self.lock:
            self.clock_offset += _MINUTE
            self.finish_runs()
            minute = self.now().replace(second=0)
            # The real clock moves too, and may have passed the turn of a minute since the last look.
            skipped = [minute - _MINUTE] if self._last_look == minute - 2 * _MINUTE else []
            self._last_look = minute
            for link in self.find(LINKS, enabled=1):
                if any(is_due(self.storage.timings[link["sched_id"]], each) for each in (minute, *skipped)):
                    self.by_hand("sp_sjobcontrol", str(link["id"]), "run_now,all_users")

    def admits(self, login):
        self.passwords_in_clear += login.password_in_clear
        return login.user in self.roles and login.password == self.password

    def call(self, procedure, user, **arguments):
        """The status, and what the procedure printed."""
        if not self.roles[user]:
            raise SqlError(10330, f"EXECUTE permission denied on object {procedure}, database sybmgmtdb, owner dbo")
        is_admin, strict = "js_admin_role" in self.roles[user], self.storage.encoding.strict
        run = getattr(Procedures(self.storage, user, is_admin, self.now(), strict), procedure)
        try:
            return self.intercept(procedure, arguments, run) if self.intercept else run(**arguments), None
        except Refusal as refusal:
            if refusal.number:
                raise SqlError(refusal.number, str(refusal)) from None
            return -1, str(refusal)

    def by_hand(self, procedure, *arguments, user="deploy"):
        with self.lock:
            return getattr(Procedures(self.storage, user, True, self.now()), procedure)(*arguments)

    def find(self, table, **equal):
        with self.lock:
            return self.storage.find(table, **equal)

    def command(self, job_id):
        with self.lock:
            return self.storage.command(job_id)

    def live_commands(self):
        """What would run if each enabled scheduled job fired now."""
        return {link["name"]: self.command(link["job_id"]) for link in self.find(LINKS, enabled=1)}
