"""The grammar of types, expressions, conditions and SELECT."""

from ...tds.datatypes import MAX, SIZED_CODES, SqlType, is_unicode
from . import syntax, values
from .errors import SqlError
from .lexer import Tokens

NULL_LITERAL = syntax.Literal(values.NULL, None)
COMPARISONS = ("=", "<>", "!=", "<", "<=", ">", ">=")
RESERVED_FUNCTIONS = ("LEFT", "RIGHT", "COALESCE", "NULLIF")


def parse_parameters(text):
    """Parses a list such as `@name sysname = NULL, @id int OUTPUT`."""
    parser = ExpressionParser(text)
    parameters = [] if parser.at_end else parser.comma_list(parser.parameter)
    parser.expect_end()
    return parameters


class ExpressionParser(Tokens):
    def parameter(self):
        name = self.take("variable").text
        self.accept("AS")
        sql_type = self.data_type()
        default = self.constant() if self.accept("=") else None
        return syntax.Parameter(name, sql_type, default, bool(self.accept_any("OUTPUT", "OUT")))

    def data_type(self, default_length=1):
        name = self.name().lower()
        if name == "sysname":
            return values.SYSNAME
        if name not in values.FAMILIES or name == "null":
            raise SqlError(2715, f"Cannot find data type {name}.")
        if name == "datetime2" and self.accept("("):
            self.take("number")
            self.expect(")")
        if name not in SIZED_CODES:
            return SqlType(name)
        if not self.accept("("):
            return SqlType(name, default_length)
        length = MAX if "var" in name and self.accept("MAX") else int(self.take("number").text)
        self.expect(")")
        if length == 0 or length > (4000 if is_unicode(name) else 8000):
            raise SqlError(2717, f"The size ({length}) given to the type '{name}' is not allowed.", severity=15)
        return SqlType(name, length)

    def constant(self):
        if self.accept("NULL"):
            return NULL_LITERAL
        kind, text, _ = self.peek()
        if kind == "string":
            self.take()
            value = text[text.index("'") + 1 : -1].replace("''", "'")
            # A backslash before a line break continues the line, and both vanish.
            value = value.replace("\\\r\n", "").replace("\\\n", "")
            name, value = ("nvarchar", value) if text[0] == "N" else ("varchar", values.to_code_page(value))
            return syntax.Literal(values.sized(name, values.length_of(value)), value)
        if kind == "binary":
            digits = self.take().text[2:]
            value = bytes.fromhex("0" * (len(digits) % 2) + digits)
            return syntax.Literal(values.sized("varbinary", len(value)), value)
        sign = -1 if self.accept_any("-", "+") == "-" else 1
        number = values.checked_integer(sign * int(self.take("number").text), values.BIGINT)
        return syntax.Literal(values.INT if number in values.INTEGER_RANGES["int"] else values.BIGINT, number)

    def constant_or_variable(self):
        """EXEC, RAISERROR and THROW take these, and no other expression."""
        return syntax.Variable(self.take().text) if self.peek().kind == "variable" else self.constant()

    def expression(self):
        node = self._product()
        while operator := self.accept_any("+", "-", "&", "|", "^"):
            node = syntax.Arithmetic(operator, node, self._product())
        return node

    def _product(self):
        node = self._operand()
        while operator := self.accept_any("*", "/", "%"):
            node = syntax.Arithmetic(operator, node, self._operand())
        return node

    def _operand(self):
        token = self.peek()
        if self.accept("-"):
            return syntax.Arithmetic("-", syntax.Literal(values.INT, 0), self._operand())
        if self.accept("("):
            node = self.subquery() if self.at("SELECT") else self.expression()
            self.expect(")")
            return node
        if self.accept("CASE"):
            return self._case()
        if self.accept("CONVERT", "("):
            return self._convert()
        if self.peek(1).keyword == "(" and token.kind == "word":
            return self._function(self.take().keyword if token.keyword in RESERVED_FUNCTIONS else self.name().upper())
        if self.peek(3).keyword == "(" and self.accept("SYS", "."):
            return self._function(f"SYS.{self.name().upper()}")
        if self.at_name():
            return syntax.ColumnName(self.dotted_name())
        return self.constant_or_variable()

    def _convert(self):
        sql_type = self.data_type(default_length=30)
        self.expect(",")
        operand = self.expression()
        style = int(self.take("number").text) if self.accept(",") else None
        self.expect(")")
        return syntax.Cast(operand, sql_type, style)

    def _function(self, name):
        self.expect("(")
        if name == "CAST":
            operand = self.expression()
            self.expect("AS")
            node = syntax.Cast(operand, self.data_type(default_length=30), None)
        elif name in ("COUNT", "MAX", "MIN"):
            node = syntax.Aggregate(name, None if name == "COUNT" and self.accept("*") else self.expression())
        elif name in ("DATEPART", "DATEADD"):
            part = syntax.Literal(values.SYSNAME, self.name().upper())
            self.expect(",")
            node = syntax.FunctionCall(name, [part, *self.comma_list(self.expression)])
        else:
            node = syntax.FunctionCall(name, [] if self.at(")") else self.comma_list(self.expression))
        self.expect(")")
        return node

    def _case(self):
        subject = None if self.at("WHEN") else self.expression()
        branches = []
        while not branches or self.at("WHEN"):
            self.expect("WHEN")
            condition = self.condition() if subject is None else syntax.Comparison("=", subject, self.expression())
            self.expect("THEN")
            branches.append((condition, self.expression()))
        otherwise = self.expression() if self.accept("ELSE") else NULL_LITERAL
        self.expect("END")
        return syntax.Case(branches, otherwise)

    def condition(self):
        return self._joined("OR", lambda: self._joined("AND", self._negation))

    def _joined(self, operator, parse):
        conditions = [parse()]
        while self.accept(operator):
            conditions.append(parse())
        return syntax.Logical(operator, conditions) if len(conditions) > 1 else conditions[0]

    def _negation(self):
        if self.accept("NOT"):
            return syntax.Not(self._negation())
        if self.accept("EXISTS", "("):
            query = self.subquery()
            self.expect(")")
            return syntax.Exists(query)
        start = self.position
        if self.accept("("):
            try:
                condition = self.condition()
                self.expect(")")
                return condition
            except SqlError:
                self.position = start  # The bracket opens a value, as in (a + b) > c.
        return self._predicate(self.expression())

    def _predicate(self, operand):
        if operator := self.accept_any(*COMPARISONS):
            return syntax.Comparison(operator, operand, self.expression())
        if self.accept("IS"):
            negated = self.accept("NOT")
            self.expect("NULL")
            return syntax.Not(syntax.IsNull(operand)) if negated else syntax.IsNull(operand)
        negated = self.accept("NOT")
        if self.accept("LIKE"):
            node = syntax.Like(operand, self.expression(), self.expression() if self.accept("ESCAPE") else None)
        elif self.accept("BETWEEN"):
            low = syntax.Comparison(">=", operand, self.expression())
            self.expect("AND")
            node = syntax.Logical("AND", [low, syntax.Comparison("<=", operand, self.expression())])
        elif self.accept("IN", "("):
            if self.at("SELECT"):
                node = syntax.InQuery(operand, self.subquery())
            else:
                choices = self.comma_list(self.expression)
                node = syntax.Logical("OR", [syntax.Comparison("=", operand, choice) for choice in choices])
            self.expect(")")
        else:
            raise SqlError(4145, f"A condition is expected near '{self.peek().text[:128]}'.", severity=15)
        return syntax.Not(node) if negated else node

    def subquery(self):
        query = self.select(may_assign=False)
        if query.order and query.top is None:
            raise SqlError(1033, "ORDER BY is invalid in a subquery unless TOP is also specified.", severity=15)
        return query

    def select(self, may_assign):
        self.expect("SELECT")
        distinct = self.accept("DISTINCT")
        top = None
        if self.accept("TOP"):
            top = self._operand() if self.at("(") else syntax.Literal(values.INT, int(self.take("number").text))
        items = self.comma_list(lambda: self._select_item(may_assign))
        if len({item.variable is None for item in items}) > 1:
            raise SqlError(141, "A SELECT that assigns to a variable cannot also retrieve data.", severity=15)
        tables = self._tables() if self.accept("FROM") else []
        where = self.condition() if self.accept("WHERE") else None
        order = self.comma_list(self._order_item) if self.accept("ORDER", "BY") else []
        return syntax.Select(distinct, top, items, tables, where, order)

    def _select_item(self, may_assign):
        if self.accept("*"):
            return syntax.SelectItem(syntax.Star(()))
        if self.peek(1).keyword == "=":
            if may_assign and self.peek().kind == "variable":
                variable, _ = self.take().text, self.take()
                return syntax.SelectItem(self.expression(), variable=variable)
            alias, _ = self._column_alias(), self.take()
            return syntax.SelectItem(self.expression(), alias)
        node = self.expression()
        if isinstance(node, syntax.ColumnName) and self.accept(".", "*"):
            return syntax.SelectItem(syntax.Star(node.parts))
        has_alias = self.accept("AS") or self.at_name() or self.peek().kind == "string"
        return syntax.SelectItem(node, self._column_alias() if has_alias else None)

    def _column_alias(self):
        return self.constant().value if self.peek().kind == "string" else self.name()

    def _order_item(self):
        return self.expression(), self.accept_any("ASC", "DESC") == "DESC"

    def _tables(self):
        tables = [self._table()]
        while True:
            if self.accept(",") or self.accept("CROSS", "JOIN"):
                tables.append(self._table())
                continue
            outer = self.accept("LEFT", "JOIN") or self.accept("LEFT", "OUTER", "JOIN")
            if not (outer or self.accept("JOIN") or self.accept("INNER", "JOIN")):
                return tables
            table = self._table()
            self.expect("ON")
            tables.append(table._replace(on=self.condition(), outer=outer))

    def _table(self):
        parts = (self.take().text,) if self.peek().kind == "variable" else self.dotted_name()
        if self.accept("(", ")"):
            parts = (*parts[:-1], f"{parts[-1]}()")
        alias = self.name() if self.accept("AS") or self.at_name() else None
        return syntax.TableName(parts, alias, None, False, self.accept("WITH", "(", "UPDLOCK", ",", "HOLDLOCK", ")"))
