"""One client's conversation: the login, then one reply to each request."""

import itertools

from ..tds import requests, tokens
from ..tds.framing import PacketStream, PacketType, ProtocolError
from ..tds.login import read_login
from .tsql.batch_parser import MOST_PARAMETERS
from .tsql.errors import BatchAborted, Cancelled, Reach, SqlError
from .tsql.lexer import Tokens
from .tsql.session import Session


class Connection:
    def __init__(self, client, instance, tls_context, journal):
        self._stream = PacketStream(client)
        self._instance = instance
        self._tls_context = tls_context
        self._journal = journal
        self._session = None
        self._prepared = {}
        self._handles = itertools.count(1)

    def serve(self):
        self._log_in()
        if self._session:
            try:
                while True:
                    self._answer(self._stream.read_message())
            finally:
                self._session.transaction.close()

    def _log_in(self):
        instance = self._instance
        request = read_login(self._stream, self._tls_context, instance.major_version, instance.forces_strict_encryption)
        self._journal.record_login(request)
        reply = tokens.Reply(instance.name)
        login, database = instance.find_login(request.user), instance.find_database(request.database or "master")
        authenticated = login and login.password == request.password
        if authenticated and database:
            self._session = Session(instance, login, database.name, self._stream.has_input, request.app_name)
            reply.database_changed(database.name, "master")
            reply.login_accepted(instance.major_version, request.packet_size)
        else:
            if authenticated:
                reply.message(4060, f'Cannot open database "{request.database}" requested by the login.', severity=11)
            reply.message(18456, f"Login failed for user '{request.user}'.", severity=14)
            reply.done(status=tokens.FAILED)
        self._stream.write_message(reply.finish())
        self._stream.packet_size = request.packet_size

    def _answer(self, message):
        session = self._session
        reply = session.reply = tokens.Reply(self._instance.name)
        if message.type != PacketType.ATTENTION:
            self._journal.record_round_trip()
        try:
            self._dispatch(message)
        except BatchAborted:
            reply.done(tokens.DONE_PROCEDURE if message.type == PacketType.RPC else tokens.DONE, tokens.FAILED)
        except ProtocolError as problem:
            session.send_error(SqlError(4002, f"The incoming TDS stream is incorrect. {problem}."))
        except Cancelled:
            session.cancel()
            self._stream.read_message()
            reply.done(status=tokens.CANCELLED)
        session.end_request()
        self._stream.write_message(reply.finish())

    def _dispatch(self, message):
        session = self._session
        match message.type:
            case PacketType.SQL_BATCH:
                text = requests.parse_batch(message.payload)
                self._journal.record_batch(text)
                self._journal.log_text(text, None)
                session.run_batch(text)
            case PacketType.RPC:
                for call in requests.parse_remote_calls(message.payload):
                    self._remote_call(call)
            case PacketType.TRANSACTION_MANAGER:
                for action in requests.parse_transaction_request(message.payload):
                    session.run_statement(getattr(session.transaction, action))
            case PacketType.ATTENTION:
                session.reply.done(status=tokens.CANCELLED)
            case _:
                raise ProtocolError(f"Packet type {message.type} is unknown")

    def _remote_call(self, call):
        reply = self._session.reply
        try:
            status, outputs = self._run(call)
        except SqlError as error:
            reply.message(error.number, error.message, error.severity, error.state)
            if error.reach is Reach.TRANSACTION:
                self._session.transaction.abandon()
            reply.done(tokens.DONE_PROCEDURE, tokens.FAILED, tokens.EXECUTE_COMMAND)
            return
        finally:
            self._session.transaction.end_statement()
        reply.return_status(status)
        for position, value in outputs.items():
            reply.return_value(position, call.arguments[position].name, call.arguments[position].type, value)
        reply.done(tokens.DONE_PROCEDURE, command=tokens.EXECUTE_COMMAND)

    def _run(self, call):
        arguments = call.arguments
        # The statement, its declarations and its handle count too, so a batch gets slightly fewer.
        if len(arguments) > MOST_PARAMETERS:
            message = f"The incoming request has too many parameters. The server supports at most {MOST_PARAMETERS}."
            raise SqlError(8003, message)
        match call.procedure:
            case "sp_prepare":
                return 0, {0: self._prepare(arguments)}
            case "sp_prepexec":
                handle = self._prepare(arguments)
                status, outputs = self._execute(handle, arguments, first=3)
                return status, {0: handle, **outputs}
            case "sp_execute":
                return self._execute(arguments[0].value, arguments, first=1)
            case "sp_unprepare":
                self._prepared.pop(arguments[0].value, None)
                return 0, {}
            case "sp_executesql":
                self._journal.record_batch(arguments[0].value)
        return self._session.call(Tokens(call.procedure).dotted_name(), arguments)

    def _prepare(self, arguments):
        declarations, text = arguments[1].value or "", arguments[2].value
        self._journal.log_text(text, declarations)
        try:
            self._instance.compile(text, declarations, self._session.database)
        except SqlError:
            self._journal.record_batch(text)
            raise
        handle = next(self._handles)
        self._prepared[handle] = text, declarations
        return handle

    def _execute(self, handle, arguments, first):
        if handle not in self._prepared:
            raise SqlError(8179, f"Could not find prepared statement with handle {handle}.")
        text, declarations = self._prepared[handle]
        self._journal.record_batch(text)
        status, outputs = self._session.run_parameterised(text, declarations, arguments[first:])
        return status, {first + position: value for position, value in outputs.items()}
