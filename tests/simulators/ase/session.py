"""One client's connection. It knows a few statements, one to a line, and rejects all others."""

import re
import sqlite3

from ..tds.framing import PacketStream, PacketType, ProtocolError
from . import wire
from .procedures import PARAMETERS
from .storage import cut

LITERAL = r"'(?:[^']|'')*'"
MAX_ARGUMENT_BYTES = 16384
_ARGUMENT = rf"(@\w+) = ({LITERAL})"
_STATEMENT = re.compile(rf"(?:{LITERAL}|[^'\n])+")
_WORDS = rf"(?:{LITERAL}|[\w@.,()=<>* ])+"
_FUNCTIONS = {"getdate", "getutcdate", "suser_name", "proc_role", "max", "count", "convert"}
_KEYWORDS = {"in", "where", "and", "or", "not"}


class SqlError(Exception):
    def __init__(self, number, text):
        super().__init__(text)
        self.number = number


class Session:
    def __init__(self, client, server):
        self._stream, self._server = PacketStream(client, packet_size=512), server

    def serve(self):
        if not self._sign_in():
            return
        while True:
            kind, payload = self._stream.read_message()
            reply, status = wire.Reply(), 0
            if kind == PacketType.ATTENTION:
                status = wire.CANCELLED
            elif kind == wire.NORMAL_PACKET and payload[0] == wire.LANGUAGE:
                status = self._run_batch(payload[6:].decode(), reply)
            elif kind != wire.NORMAL_PACKET or payload[0] != wire.LOGOUT:
                raise ProtocolError(f"Only plain batches are known, not packet {kind} with token {payload[:1].hex()}")
            self._stream.write_message(reply.finish(status))

    def _sign_in(self):
        login, reply = wire.read_login(self._stream), wire.Reply()
        self._user = login.user
        accepted = self._server.admits(login)
        if accepted:
            reply.accept_login(login)
        else:
            reply.message(4002, "Login failed.", severity=14)
            reply.acknowledge_login(wire.REJECTED)
        self._stream.write_message(reply.finish(0 if accepted else wire.FAILED))
        return accepted

    def _run_batch(self, text, reply):
        self._variables = {}
        with self._server.lock:
            self._server.batches.append(text)
            self._server.finish_runs()
            try:
                for statement in _STATEMENT.findall(text):
                    self._run(statement.strip(), reply)
            except SqlError as error:
                reply.message(error.number, str(error), severity=16)
                return wire.FAILED
        return 0

    def _run(self, statement, reply):
        if re.fullmatch(r"set language us_english|set textsize \d+", statement):
            return
        if re.fullmatch(r"(select @@spid( spid)? ?)?(use \[?sybmgmtdb\]?)?", statement, re.IGNORECASE):
            if "@@spid" in statement.lower():
                reply.rows(["spid"], [(17,)])
        elif re.fullmatch(r"sp_datatype_info -?\d+", statement):
            reply.rows(["TYPE_NAME", "DATA_TYPE", "PRECISION"], [("varchar", 12, 255)])
        elif found := re.fullmatch(r"declare (@\w+) int", statement):
            self._variables[found[1]] = None
        elif found := re.fullmatch(r"select (@\w+) as (\w+)", statement):
            reply.rows([found[2]], [(self._variables[self._declared(found[1])],)])
        elif found := re.fullmatch(rf"exec (@\w+) = sybmgmtdb\.\.(\w+) ({_ARGUMENT}(?:, {_ARGUMENT})*)", statement):
            self._variables[self._declared(found[1])] = self._call(found[2], found[3], reply)
        elif re.fullmatch(f"select {_WORDS}", statement):
            self._select(statement, reply)
        else:
            raise SqlError(102, f"Incorrect syntax near '{statement[:30]}'.")

    def _declared(self, variable):
        if variable not in self._variables:
            raise SqlError(137, f"Must declare variable '{variable}'.")
        return variable

    def _call(self, procedure, argument_text, reply):
        if procedure not in PARAMETERS:
            raise SqlError(2812, f"Stored procedure '{procedure}' not found.")
        self._server.before_statement()
        arguments = {}
        for parameter, literal in re.findall(_ARGUMENT, argument_text):
            value = re.sub(r"\\\r?\n", "", literal[1:-1].replace("''", "'")) or " "
            if parameter not in PARAMETERS[procedure] or len(value.encode()) > MAX_ARGUMENT_BYTES:
                raise SqlError(201, f"Procedure {procedure} cannot take this {parameter}.")
            arguments[parameter[1:]] = cut(value, PARAMETERS[procedure][parameter])
        status, printed = self._server.call(procedure, user=self._user, **arguments)
        reply.done(wire.COUNTED | wire.MORE, 1)
        if printed:
            reply.message(0, printed)
        return status

    def _select(self, statement, reply):
        server, roles = self._server, self._server.roles[self._user]
        server.before_statement()
        code = re.sub(LITERAL, "''", statement)
        if unknown := set(re.findall(r"(\w+) ?\(", code)) - _FUNCTIONS - _KEYWORDS:
            raise SqlError(14216, f"Function '{unknown.pop()}' not found.")
        if "..js_" in code and not roles:
            raise SqlError(10330, "SELECT permission denied on object js_jobs, database sybmgmtdb, owner dbo")
        server.storage.db.create_function("suser_name", 0, lambda: self._user)
        server.storage.db.create_function(
            "proc_role", 1, lambda role: server.storage.encoding.active_role * (role in roles)
        )
        if re.search(r"\(select top ", code):
            raise SqlError(156, "Incorrect syntax near the keyword 'top'.")
        statement = re.sub(r"^select top (\d+) (.*)", r"select \2 limit \1", statement, flags=re.DOTALL)
        statement = re.sub(r"convert\(datetime, '(\d{4})(\d\d)(\d\d) ([\d:]{8})'\)", r"'\1-\2-\3T\4'", statement)
        renamed = server.storage.renamed
        if gone := renamed.keys() & set(re.findall(r"\w+", code)):
            raise SqlError(207, f"Invalid column name '{gone.pop()}'.")
        stored_as = {new: old for old, new in renamed.items()}
        statement = re.sub(rf"{LITERAL}|\w+", lambda word: stored_as.get(word[0], word[0]), statement)
        try:
            cursor = server.storage.db.execute(re.sub(rf"{LITERAL}|[^']+", _in_sqlite, statement))
        except sqlite3.Error as error:
            raise SqlError(207, f"Invalid statement: {error}.") from None
        reply.rows([renamed.get(name, name) for name, *_ in cursor.description], cursor.fetchall())


def _in_sqlite(found):
    if found[0].startswith("'"):
        return found[0]
    code = re.sub(r"sybmgmtdb\.\.(?!sysservers|sysconfigures)|master\.\.(?=sysservers|sysconfigures)", "", found[0])
    return (
        re.sub(r"(date\(\) as )(\w+)", r'\1"\2 [ase_datetime]"', code)
        .replace("@@servername", "'SIMULATOR'")
        .replace("@@version", "'16.0'")
    )
