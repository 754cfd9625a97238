"""A logged-in client: runs its batches and calls, and decides what each error does to them."""

import contextlib
import time
from dataclasses import dataclass, replace

from ...tds import tokens
from ...tds.datatypes import MAX, is_unicode
from . import values
from .errors import BatchAborted, Cancelled, JumpToCatch, Reach, SqlError
from .procedures import bind, output_values
from .scope import Frame
from .transaction import Transaction

UNLIMITED = 2**31 - 1
MOST_NESTING = 32


@dataclass(frozen=True)
class Options:
    no_count: bool = False
    abort_on_error: bool = False
    text_size: int = UNLIMITED
    lock_timeout: int = -1


class Session:
    def __init__(self, instance, login, database, client_gave_up, app_name=""):
        self.instance = instance
        self.id = next(instance.session_ids)
        self.login = login
        self.app_name = app_name
        self.database = database
        self.reply = None
        self.capture = None  # Takes the results during INSERT ... EXEC
        self.sleeping_until = None
        self.options = Options()
        self.transaction = Transaction(self)
        self.open_try_blocks = 0
        self.caught_errors = []
        self.fetch_status = 0
        self.last_error = self.last_row_count = 0
        self._error = self._row_count = 0
        self._nesting = 0
        self._client_gave_up = client_gave_up

    def run_batch(self, text):
        try:
            _, run = self.instance.compile(text, "", self.database)
        except SqlError as error:
            self.send_error(error)
        else:
            run(Frame(self))

    def run_statement(self, action, *arguments):
        self._error = self._row_count = 0
        try:
            return action(*arguments)
        except SqlError as error:
            self.report(error)
            return None
        finally:
            self.last_error, self.last_row_count = self._error, self._row_count
            self.transaction.end_statement()

    def end_request(self):
        if self.transaction.doomed:
            self.transaction.abandon()
            self.send_error(SqlError(3998, "Uncommittable transaction at the end of the batch. It is rolled back."))

    def report(self, error):
        """Raises an error in the T-SQL sense. It returns only if the batch goes on."""
        if error.severity <= 10:
            self.reply.message(error.number, error.message, error.severity % 10, error.state)
            return
        self._error = error.number
        if self.open_try_blocks:
            if self.transaction.depth and (self.options.abort_on_error or error.reach is Reach.TRANSACTION):
                self.transaction.doomed = True
            raise JumpToCatch(error)
        rolls_back = error.reach is Reach.TRANSACTION or (
            self.options.abort_on_error and error.reach is not Reach.NOTHING
        )
        if rolls_back or error.reach is Reach.BATCH:
            self.reply.message(error.number, error.message, error.severity, error.state)
            if rolls_back:
                self.transaction.abandon()
            raise BatchAborted
        self.send_error(error)

    def notice_cancellation(self):
        if self._client_gave_up():
            raise Cancelled

    def sleep(self, duration):
        """By the server's clock, which tests move."""
        self.sleeping_until = self.instance.now() + duration
        while self.instance.now() < self.sleeping_until:
            self.notice_cancellation()
            time.sleep(0.002)
        self.sleeping_until = None

    def impersonate(self, name):
        if not (self.login.is_sysadmin and (login := self.instance.find_login(name))):
            raise SqlError(15406, f'Cannot execute as the server principal "{name}".')
        self.login = login

    def use(self, database):
        if not self._nesting:
            self.reply.database_changed(database, self.database)
            self.reply.message(5701, f"Changed database context to '{database}'.")
        self.database = database

    def send_error(self, error):
        self.reply.message(error.number, error.message, error.severity, error.state)
        self.reply.done(self._done_token, tokens.FAILED)

    def send_rows(self, columns, rows):
        if self.capture:
            self.capture(columns, rows)
            return
        if 0 < self.options.text_size < UNLIMITED:
            rows = [[self._within_text_size(*pair) for pair in zip(columns, row, strict=True)] for row in rows]
        self.reply.rows(columns, rows)
        self._row_count = len(rows)
        count = None if self.options.no_count else len(rows)
        self.reply.done(self._done_token, command=tokens.SELECT_COMMAND, count=count)

    def count_rows(self, count):
        self._row_count = count
        if not self.options.no_count:
            self.reply.done(self._done_token, command=tokens.SELECT_COMMAND, count=count)

    def call(self, name, arguments):
        """Returns the return code, and the OUTPUT values by argument position."""
        database, procedure = self.instance.find_procedure(name, self.database)
        if procedure is None:
            return self._execute_sql(arguments, database)
        self.login.require("EXECUTE", procedure.name, procedure.granted_to)
        with self._nested(database):
            self.options = replace(self.options, no_count=True)
            return procedure.run(self, arguments)

    def end_call(self, status):
        if not self._nesting:
            self.reply.return_status(status)
            self.reply.done(tokens.DONE_PROCEDURE, command=tokens.EXECUTE_COMMAND)

    def run_parameterised(self, text, declarations, arguments, database=None):
        database = database or self.database
        parameters, run = self.instance.compile(text, declarations, database)
        key = self.instance.collation.key
        bound, outputs = bind("sp_executesql", parameters, arguments, self.instance.collation)
        frame = Frame(self, {key(name): value for name, value in bound.items()})
        depth = self.transaction.depth
        with self._nested(database):
            run(frame)
            status = self.last_error
            if self.transaction.depth != depth:
                message = (
                    "Transaction count after EXECUTE indicates a mismatching number of BEGIN and COMMIT statements. "
                    f"Previous count = {depth}, current count = {self.transaction.depth}."
                )
                self.report(SqlError(266, message, reach=Reach.NOTHING))
        return status, output_values(outputs, arguments, lambda name: frame.variables[key(name)])

    def _execute_sql(self, arguments, database):
        if not arguments:
            raise SqlError(201, "Procedure 'sp_executesql' expects parameter '@statement', which was not supplied.")
        if not all(is_unicode(argument.type.name) or argument.type == values.NULL for argument in arguments[:2]):
            raise SqlError(214, "Procedure expects parameter '@statement' of type 'ntext/nchar/nvarchar'.")
        self.instance.raise_planned_failure("sp_executesql")
        text, declarations, *_ = *(argument.value or "" for argument in arguments[:2]), ""
        self.instance.log_text(text, declarations)
        status, outputs = self.run_parameterised(text, declarations, arguments[2:], database)
        return status, {position + 2: value for position, value in outputs.items()}

    @contextlib.contextmanager
    def _nested(self, database):
        """SET, USE and EXECUTE AS last only to the end of a procedure, and a parameterised batch is a procedure."""
        if self._nesting == MOST_NESTING:
            raise SqlError(217, "Maximum stored procedure nesting level exceeded.", reach=Reach.TRANSACTION)
        outside = self.options, self.database, self.login
        self.database = database
        self._nesting += 1
        try:
            yield
        except Cancelled:
            self.cancel()
            raise
        finally:
            self._nesting -= 1
            self.options, self.database, self.login = outside

    def cancel(self):
        if self.options.abort_on_error:
            self.transaction.abandon()

    @property
    def _done_token(self):
        return tokens.DONE_IN_PROCEDURE if self._nesting else tokens.DONE

    def _within_text_size(self, column, value):
        if value is None or column.type.length != MAX:
            return value
        size = self.options.text_size
        return values.cut(value, size // 2) if is_unicode(column.type.name) else value[:size]
