"""One session's transaction, and the locks that it holds.

A single lock guards all of msdb. A statement holds it while it runs, and a transaction from its first write or
UPDLOCK to its end. So nobody sees uncommitted work, but two reads can have another session's commit between them.
"""

from .errors import SqlError

MSDB_LOCK = "msdb"


class Transaction:
    def __init__(self, session):
        self._session = session
        self._locks = session.instance.locks
        self._msdb = session.instance.msdb
        self.depth = 0
        self.doomed = False
        self.application_locks = []  # (resource, "transaction" or "session"), once for each time it was taken
        self._holds_msdb = self._keeps_msdb = False
        self._name = None
        self._id = 0

    @property
    def state(self):
        return -1 if self.doomed else min(self.depth, 1)

    def begin(self, name=None):
        self.depth += 1
        if self.depth == 1:
            self._name = name
            self._id += 1
            self._session.reply.transaction_changed("begin", self._id)

    def commit(self):
        if not self.depth:
            raise SqlError(3902, "The COMMIT TRANSACTION request has no corresponding BEGIN TRANSACTION.")
        self.require_writable()
        self.depth -= 1
        if not self.depth:
            self._end("commit")

    def rollback(self, name=None):
        if not self.depth:
            raise SqlError(3903, "The ROLLBACK TRANSACTION request has no corresponding BEGIN TRANSACTION.")
        if name not in (None, self._name):
            raise SqlError(6401, f"Cannot roll back {name}. No transaction or savepoint of that name was found.")
        self.abandon()

    def abandon(self):
        if self._holds_msdb:
            self._msdb.undo()
        if self.depth:
            self.depth, self.doomed = 0, False
            self._end("rollback")
        self.end_statement()

    def close(self):
        self.abandon()
        for lock in list(self.application_locks):
            self.release_application_lock(lock)

    def require_writable(self):
        if self.doomed:
            raise SqlError(3930, "The current transaction cannot be committed and cannot write. Roll it back.")

    def lock_msdb(self):
        if not self._holds_msdb:
            if self.acquire(MSDB_LOCK, self._session.options.lock_timeout) < 0:
                raise SqlError(1222, "Lock request time out period exceeded.")
            self._holds_msdb = True
            self._msdb.catch_up()

    def keep_msdb(self):
        self._keeps_msdb = True

    def acquire(self, resource, timeout_ms):
        return self._locks.acquire(resource, self, timeout_ms, self._session.notice_cancellation)

    def release_application_lock(self, lock):
        self.application_locks.remove(lock)
        if all(resource != lock[0] for resource, _ in self.application_locks):
            self._locks.release(lock[0])

    def end_statement(self):
        if self._holds_msdb and not (self.depth and (self._keeps_msdb or self._msdb.undo_log)):
            self._msdb.commit()
            self._holds_msdb = self._keeps_msdb = False
            self._locks.release(MSDB_LOCK)

    def _end(self, action):
        self.end_statement()
        for lock in [lock for lock in self.application_locks if lock[1] == "transaction"]:
            self.release_application_lock(lock)
        self._session.reply.transaction_changed(action, self._id)
