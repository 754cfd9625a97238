"""The grammar of statements. A variable exists from its DECLARE onwards, so one pass both parses and compiles."""

import contextlib
import itertools
from datetime import datetime, time
from functools import partial

from ...tds.datatypes import Column
from . import credentials, cursors, statements, syntax, table_variables, values
from .errors import SqlError
from .expression_parser import ExpressionParser
from .expressions import ExpressionCompiler
from .queries import Query
from .scope import Scope
from .statements import guarded

MOST_PARAMETERS = 2100
SWITCHES = {"NOCOUNT": "no_count", "XACT_ABORT": "abort_on_error"}
CURSOR_ACTIONS = {"OPEN": cursors.open_cursor, "CLOSE": cursors.close, "DEALLOCATE": cursors.deallocate}


def compile_batch(text, parameters, instance, database):
    """Returns a function of a frame. An error raised here means that none of the batch runs."""
    if len(parameters) > MOST_PARAMETERS:
        raise SqlError(180, f"There are too many parameters. The maximum number is {MOST_PARAMETERS}.", severity=15)
    scope = Scope(instance, database)
    for parameter in parameters:
        scope.declare(parameter.name, parameter.type)
    body = BatchParser(text, scope).batch()

    def run(frame):
        with contextlib.suppress(statements.Return):
            body(frame)

    return run


class BatchParser(ExpressionParser):
    def __init__(self, text, scope):
        super().__init__(text)
        self._scope = scope
        self._compiler = ExpressionCompiler(scope, Query)
        self._open_loops = 0
        self._open_catch_blocks = 0

    def batch(self):
        # The first statement may call a procedure without saying EXEC.
        first = [guarded(self._execute())] if self.at_name() and not self.at("THROW") else []
        body = self._statements(may_be_empty=True)
        self.expect_end()
        return statements.block([*first, body])

    def _statements(self, may_be_empty=False):
        found = []
        while not (self.at_end or self.at("END")):
            if self.accept(";"):
                continue
            if found and self.at("THROW") and self.peek(-1).keyword != ";":
                raise self.unexpected()
            found.append(self._statement())
        if not (found or may_be_empty):
            raise self.unexpected()
        return statements.block(found)

    def _statement(self):
        if self.accept("IF"):
            condition, then = self._guarded_condition(), self._statement()
            otherwise = self._statement() if self.accept("ELSE") or self.accept(";", "ELSE") else None
            return statements.branch(condition, then, otherwise)
        if self.accept("WHILE"):
            return self._while()
        if self.accept("BEGIN", "TRY"):
            return self._try_catch()
        if self.peek(1).keyword not in ("TRAN", "TRANSACTION") and self.accept("BEGIN"):
            body = self._statements()
            self.expect("END")
            return body
        if self.accept("RETURN"):
            if self.peek().kind in ("number", "variable") or self.at("("):
                raise SqlError(178, "A RETURN statement with a return value cannot be used in this context.", 15)
            return statements.jump(statements.Return)
        if word := self.accept_any("BREAK", "CONTINUE"):
            if not self._open_loops:
                raise SqlError(135, f"Cannot use a {word} statement outside the scope of a WHILE statement.", 15)
            return statements.jump(statements.Break if word == "BREAK" else statements.Continue)
        return guarded(self._simple_statement())

    def _simple_statement(self):
        if self.at("SELECT"):
            return self._select()
        if word := self.accept_any(*CURSOR_ACTIONS):
            return partial(CURSOR_ACTIONS[word], self._cursor_name())
        if self.peek(1).keyword == "CREDENTIAL" and (verb := self.accept_any("CREATE", "ALTER", "DROP")):
            return self._credential(verb)
        if self.accept("CREATE", "LOGIN"):
            name, _ = self.name(), self.expect("WITH", "PASSWORD", "=")
            return partial(credentials.change_login, name, self.constant().value)
        if self.accept("DROP", "LOGIN"):
            return partial(credentials.change_login, self.name(), None)
        parsers = {
            "BEGIN": self._begin,
            "COMMIT": self._commit,
            "DECLARE": self._declare,
            "DELETE": self._delete,
            "INSERT": self._insert,
            "WAITFOR": self._wait,
            "EXEC": self._execute,
            "EXECUTE": self._execute,
            "FETCH": self._fetch,
            "PRINT": self._print,
            "RAISERROR": self._raise_error,
            "ROLLBACK": self._rollback,
            "SET": self._set,
            "THROW": self._throw,
            "USE": self._use,
        }
        if word := self.accept_any(*parsers):
            return parsers[word]()
        raise self.unexpected()

    def _credential(self, verb):
        self.expect("CREDENTIAL")
        name, identity, secret = self.name(), None, None
        if verb != "DROP":
            self.expect("WITH", "IDENTITY", "=")
            identity = self.constant().value
            secret = self.constant().value if self.accept(",", "SECRET", "=") else None
        return partial(credentials.change, verb, name, identity, secret)

    def _guarded_condition(self):
        return guarded(self._compiler.condition(self.condition()))

    def _typed(self, node, sql_type):
        return self._compiler.value(node).converted(sql_type).evaluate

    def _while(self):
        condition = self._guarded_condition()
        self._open_loops += 1
        body = self._statement()
        self._open_loops -= 1
        return statements.loop(condition, body)

    def _try_catch(self):
        attempt = self._statements()
        self.expect("END", "TRY", "BEGIN", "CATCH")
        self._open_catch_blocks += 1
        handler = self._statements(may_be_empty=True)
        self._open_catch_blocks -= 1
        self.expect("END", "CATCH")
        return statements.try_catch(attempt, handler)

    def _transaction_name(self):
        return self.name() if self.accept_any("TRAN", "TRANSACTION") and self.at_name() else None

    def _begin(self):
        name = self._transaction_name()
        return lambda frame: frame.session.transaction.begin(name)

    def _commit(self):
        self._transaction_name()
        return lambda frame: frame.session.transaction.commit()

    def _rollback(self):
        name = self._transaction_name()
        return lambda frame: frame.session.transaction.rollback(name)

    def _use(self):
        database = self._scope.database = self._scope.instance.require_database(self.name())
        return lambda frame: frame.session.use(database)

    def _print(self):
        text = self._typed(self.expression(), values.sized("nvarchar", 4000))
        return lambda frame: frame.session.report(SqlError(0, text(frame) or " ", severity=0))

    def _declare(self):
        if self.at_name():
            return self._declare_cursor()
        if self.peek(1).keyword == "TABLE":
            return self._declare_table()
        declared = self.comma_list(self._declaration)
        for name, sql_type, _ in declared:  # Only now: an initialiser cannot see its neighbours.
            self._scope.declare(name, sql_type)
        assignments = [(self._scope.variable(name)[0], initial) for name, _, initial in declared if initial]
        return statements.assign(assignments) if assignments else statements.block([])

    def _declaration(self):
        name = self.take("variable").text
        self.accept("AS")
        sql_type = self.data_type()
        if values.family(sql_type) == "legacy text":
            raise SqlError(2739, "The text and ntext data types are invalid for local variables.")
        return name, sql_type, self._typed(self.expression(), sql_type) if self.accept("=") else None

    def _declare_table(self):
        def column():
            name, is_sysname = self.name(), self.at("SYSNAME")
            sql_type = self.data_type()  # sysname alone is NOT NULL by default.
            return Column(name, sql_type, not (self.accept("PRIMARY", "KEY") or is_sysname))

        name = self.take("variable").text
        self.expect("TABLE")
        self._scope.declare_table(table_variables.TableVariable(name, tuple(self._bracketed(column))))
        return statements.block([])

    def _bracketed(self, parse):
        self.expect("(")
        items = self.comma_list(parse)
        self.expect(")")
        return items

    def _insert(self):
        table = self._scope.table(self.take("variable").text)
        if self.accept("EXEC"):
            return table_variables.insert_results(table, self._execute())
        if self.at("SELECT"):
            return table_variables.insert_query(table, self._compiler.query(self.select(may_assign=False)))
        self.expect("VALUES")
        rows = self.comma_list(lambda: self._bracketed(lambda: self._compiler.value(self.expression())))
        return table_variables.insert_values(table, rows)

    def _delete(self):
        table = self._scope.table(self.take("variable").text)
        return lambda frame: table.rows(frame).clear()

    def _wait(self):
        self.expect("DELAY")
        duration = datetime.combine(datetime.min, time.fromisoformat(self.constant().value)) - datetime.min
        return lambda frame: frame.session.sleep(duration)

    def _cursor_name(self):
        return self._scope.collation.key(self.name())

    def _declare_cursor(self):
        name = self._cursor_name()
        self.expect("CURSOR", "LOCAL")
        self.accept("FORWARD_ONLY")
        self.accept_any("STATIC", "FAST_FORWARD")
        self.accept("READ_ONLY")
        self.expect("FOR")
        return partial(cursors.declare, name, self._compiler.query(self.select(may_assign=False)))

    def _fetch(self):
        if not self.accept("NEXT", "FROM"):
            self.accept("FROM")
        name = self._cursor_name()
        self.expect("INTO")
        return partial(cursors.fetch, name, self.comma_list(lambda: self._scope.variable(self.take("variable").text)))

    def _set(self):
        if self.peek().kind == "variable":
            name = self.take().text
            key, sql_type = self._scope.variable(name)
            if operator := self.accept_any("+=", "-="):
                node = syntax.Arithmetic(operator[0], syntax.Variable(name), self.expression())
            else:
                self.expect("=")
                node = self.expression()
            return statements.assign([(key, self._typed(node, sql_type))])
        if self.accept("TEXTSIZE"):
            return statements.set_options(text_size=self._integer() or 4096)
        if self.accept("LOCK_TIMEOUT"):
            return statements.set_options(lock_timeout=self._integer())
        if self.accept("DEADLOCK_PRIORITY"):
            if not self.accept_any("LOW", "NORMAL", "HIGH") and abs(self._integer()) > 10:
                raise SqlError(1983, "The deadlock priority must be between -10 and 10.")
            return statements.set_options()
        switches = self.comma_list(self._switch)
        if not (state := self.accept_any("ON", "OFF")):
            raise self.unexpected()
        return statements.set_options(**dict.fromkeys(switches, state == "ON"))

    def _switch(self):
        word = self.take("word").keyword
        if word not in SWITCHES:
            raise SqlError(195, f"'{word}' is not a recognized SET option.", severity=15)
        return SWITCHES[word]

    def _integer(self):
        literal = self.constant()
        if literal.type != values.INT:
            raise self.unexpected()
        return literal.value

    def _select(self):
        select = self.select(may_assign=True)
        query = self._compiler.query(select)
        if select.items[0].variable is None:
            return statements.select(query)
        targets = [self._scope.variable(item.variable) for item in select.items]
        assignments = [
            (key, expression.converted(sql_type).evaluate)
            for (key, sql_type), expression in zip(targets, query.expressions, strict=True)
        ]
        return statements.select_into_variables(query, assignments)

    def _fixed_arguments(self, *types):
        found = []
        for sql_type in types:
            if found:
                self.expect(",")
            found.append(self._typed(self.constant_or_variable(), sql_type))
        return found

    def _throw(self):
        if self.peek().kind in ("number", "variable"):
            return statements.throw(*self._fixed_arguments(values.INT, values.LONG_TEXT, values.TINYINT))
        if not self._open_catch_blocks:
            raise SqlError(10704, "To rethrow an error, a THROW statement must be used inside a CATCH block.", 15)
        return statements.rethrow

    def _raise_error(self):
        self.expect("(")
        if self.peek().kind == "number":
            raise self.unexpected()  # There is no catalog of numbered messages.
        fixed = self._fixed_arguments(values.LONG_TEXT, values.INT, values.INT)
        arguments = []
        while self.accept(","):
            argument = self._compiler.value(self.constant_or_variable())
            if argument.type == values.BIT or values.family(argument.type) not in ("string", "integer", "null"):
                raise SqlError(2748, f"Cannot specify {argument.type.name} data type as a substitution parameter.")
            arguments.append(argument.evaluate)
        self.expect(")")
        self.accept("WITH", "NOWAIT")
        return statements.raise_error(*fixed, arguments)

    def _execute(self):
        if self.accept("AS", "LOGIN", "="):
            (login,) = self._fixed_arguments(values.SYSNAME)
            return lambda frame: frame.session.impersonate(login(frame))
        status_variable = None
        if self.peek().kind == "variable":
            status_variable = self._scope.variable(self.take().text)
            self.expect("=")
        name = self.dotted_name()
        has_arguments = (
            self.peek().kind in ("variable", "string", "number", "binary")
            or self.peek().keyword in ("NULL", "DEFAULT", "-")
            or self.at_name()
        )
        arguments = self.comma_list(self._call_argument) if has_arguments else []
        if any(earlier.name and not later.name for earlier, later in itertools.pairwise(arguments)):
            raise SqlError(119, "After one parameter is passed as '@name = value', all later ones must be.", 15)
        return statements.execute(name, arguments, status_variable)

    def _call_argument(self):
        name = ""
        if self.peek().kind == "variable" and self.peek(1).keyword == "=":
            name, _ = self.take().text, self.take()
        if self.accept("DEFAULT"):
            return statements.CallArgument(name, None, None)
        # A bare word is passed as a string.
        node = syntax.Literal(values.SYSNAME, self.name()) if self.at_name() else self.constant_or_variable()
        output_key = None
        if self.accept_any("OUTPUT", "OUT"):
            if not isinstance(node, syntax.Variable):
                raise SqlError(179, "Cannot use the OUTPUT option when passing a constant.", severity=15)
            output_key, _ = self._scope.variable(node.name)
        return statements.CallArgument(name, self._compiler.value(node), output_key)
