"""Executes a T-SQL step as Agent does: tokens first, then in a session of its own, as the job's owner."""

import re
import threading
import uuid

from ...tds.tokens import Reply
from ..tsql.errors import BatchAborted, Cancelled
from ..tsql.session import Session

JOB_ID_TOKEN = "$(ESCAPE_NONE(JOBID))"


class _Errors(Reply):
    def __init__(self):
        super().__init__("")
        self.texts = []

    def message(self, number, text, severity=0, state=1):
        if severity > 10:
            self.texts.append(f"{text} (Error {number}).")


class StepRunner(threading.Thread):
    def __init__(self, instance, job, step, is_cancelled):
        super().__init__(daemon=True)
        self.errors = None
        """A list, once the step has ended."""
        login = instance.login_with_sid(job["owner_sid"])
        database = instance.require_database(step["database_name"])
        job_id = f"0x{uuid.UUID(job['job_id']).bytes_le.hex().upper()}"
        app_name = instance.step_app_name.format(job_id, step["step_id"])
        self.session = Session(instance, login, database, is_cancelled, app_name)
        # RDS does not support tokens.
        self._text = step["command"] if instance.hosting == "rds" else step["command"].replace(JOB_ID_TOKEN, job_id)
        self.start()

    @property
    def is_busy(self):
        until = self.session.sleeping_until
        return self.errors is None and not (until and until > self.session.instance.now())

    def run(self):
        session = self.session
        session.reply = reply = _Errors()
        try:
            if token := re.search(r"\$\(.{0,20}", self._text):
                reply.texts.append(f"Unable to start execution of the step: unknown token at {token[0]}")
            else:
                for batch in re.split(r"(?im)^GO\s*$", self._text):
                    session.instance.log_text(batch, "")
                    session.run_batch(batch)
        except (BatchAborted, Cancelled):
            pass
        except Exception as error:
            reply.texts.append(f"The simulator failed: {error!r}")
            raise
        finally:
            session.transaction.close()
            self.errors = reply.texts
