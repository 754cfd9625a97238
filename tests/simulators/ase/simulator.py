"""The simulator as tests see it."""

import secrets
import threading
from datetime import UTC, datetime, timedelta

from ..tds.listener import Listener
from .procedures import COMMANDS, HISTORY, JOBS, LINKS, PARAMETERS, Procedures, Refusal
from .session import Session, SqlError
from .storage import USUAL, Storage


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
        """A run succeeds once the clock shows a later second."""
        now, code = self.now(), self.storage.encoding.default_exit_code
        for run in self.find(HISTORY, state="R2"):
            links = self.find(LINKS, id=run["sjobid"])
            if run["jobstart"] < now and not any(self._is_endless(link) for link in links):
                self.storage.end_runs(run["sjobid"], "C2", code, run["jobstart"] + timedelta(seconds=1))

    def _is_endless(self, link):
        return any(job["name"] in self.endless for job in self.find(JOBS, id=link["job_id"]))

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
        pieces = sorted(self.find(COMMANDS, job_id=job_id), key=lambda piece: piece["seqno"])
        return "".join(piece["text"] for piece in pieces)

    def live_commands(self):
        """What would run if each enabled scheduled job fired now."""
        return {link["name"]: self.command(link["job_id"]) for link in self.find(LINKS, enabled=1)}
