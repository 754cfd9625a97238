"""SELECT: nested loops, with an index look-up wherever a condition equates a column with something already known."""

import itertools

from ...tds.datatypes import Column
from . import syntax, values
from .errors import SqlError
from .scope import Expression, QueryLevel, Source
from .table_variables import TableVariable

NO_MATCH = {}


class Query:
    def __init__(self, compiler, select):
        self._compiler = compiler
        self._scope = scope = compiler.scope
        self._top = select.top and compiler.value(select.top).converted(values.BIGINT).evaluate
        self._distinct = select.distinct
        self._locks = any(table.locks for table in select.tables)
        self._level = QueryLevel()
        scope.levels.append(self._level)
        self._joins = [self._add_source(table) for table in select.tables]
        self._where = select.where and compiler.condition(select.where)
        self._lookups = [self._plan_lookup(position, select) for position in range(len(select.tables))]

        self._level.aggregates = []
        already_read = len(scope.sources_read)
        named = [pair for item in select.items for pair in self._expand(item)]
        self.expressions = [expression for _, expression in named]
        self.columns = tuple(Column(name, values.INT if e.type == values.NULL else e.type) for name, e in named)
        self._order = [(self._order_expression(node), descending) for node, descending in select.order]
        if self._level.aggregates and set(scope.sources_read[already_read:]) & set(self._level.sources):
            raise SqlError(8120, "A column is invalid in the select list because it is not inside an aggregate.")
        scope.levels.pop()

    def rows(self, frame):
        rows = (tuple(expression.evaluate(frame) for expression in self.expressions) for _ in self._ordered(frame))
        if self._distinct:
            rows = {tuple(map(self._scope.collation.key, row)): row for row in rows}.values()
        return itertools.islice(rows, self._limit(frame))

    def visit(self, frame):
        """Makes each row current in turn, for a caller that evaluates `expressions` itself."""
        return itertools.islice(self._ordered(frame), self._limit(frame))

    def _limit(self, frame):
        limit = self._top(frame) if self._top else None
        if self._top and (limit is None or limit < 0):
            raise SqlError(1014, "A TOP clause contains an invalid value.", severity=15)
        return limit

    def _add_source(self, table):
        key = self._scope.collation.key
        if table.parts[0].startswith("@"):
            relation = self._scope.table(table.parts[0])
        else:
            relation = self._scope.instance.find_relation(table.parts, self._scope.database)
        name = key(table.alias or table.parts[-1])
        if any(source.name == name for source in self._level.sources):
            raise SqlError(1011, f"The correlation name '{name}' is specified multiple times in a FROM clause.")
        columns = {key(column.name): column for column in relation.columns}
        self._level.sources.append(Source(name, relation, columns, table.outer))
        return table.on and self._compiler.condition(table.on)

    def _plan_lookup(self, position, select):
        scope, table = self._scope, select.tables[position]
        source, not_yet_read = self._level.sources[position], set(self._level.sources[position:])
        for left, right in _equalities([table.on] if table.outer else [table.on, select.where]):
            if not isinstance(left, syntax.ColumnName):
                continue
            try:
                owner, column = scope.column(left.parts)
                already_read = len(scope.sources_read)
                wanted = self._compiler.value(right)
            except SqlError:
                continue  # A later table makes a name of this ON clause ambiguous.
            comparable = values.family(wanted.type) == values.family(column.type)
            if owner is source and not not_yet_read & set(scope.sources_read[already_read:]):
                if comparable:
                    return column.name, wanted.evaluate
                if column.type == values.GUID and values.family(wanted.type) == "string":
                    return column.name, wanted.converted(values.GUID).evaluate
        return None

    def _expand(self, item):
        node = item.expression
        if not isinstance(node, syntax.Star):
            own_name = node.parts[-1] if isinstance(node, syntax.ColumnName) else ""
            return [(item.alias or own_name, self._compiler.value(node))]
        qualifier = tuple(map(self._scope.collation.key, node.qualifier))
        sources = [source for source in self._level.sources if qualifier in ((), (source.name,))]
        if not sources:
            raise SqlError(263, "Must specify table to select from.")
        return [
            (column.name, self._compiler.value(syntax.ColumnName((source.name, column.name))))
            for source in sources
            for column in source.columns.values()
        ]

    def _order_expression(self, node) -> Expression:
        if isinstance(node, syntax.Literal):
            if node.value not in range(1, len(self.columns) + 1):
                raise SqlError(108, f"The ORDER BY position number {node.value} is out of range.")
            return self.expressions[node.value - 1]
        if isinstance(node, syntax.ColumnName) and len(node.parts) == 1:
            for column, expression in zip(self.columns, self.expressions, strict=True):
                if self._scope.collation.same(column.name, node.parts[0]):
                    return expression
        return self._compiler.value(node)

    def _ordered(self, frame):
        for source in self._level.sources:
            source.relation.open(frame.session)
        if self._locks:
            frame.session.transaction.keep_msdb()
        if self._level.aggregates:
            found = [[argument(frame) for _, argument in self._level.aggregates] for _ in self._matches(frame)]
            for position, (summarise, _) in enumerate(self._level.aggregates):
                frame.rows[summarise] = summarise([row[position] for row in found if row[position] is not None])
            yield
        elif self._order:
            yield from self._sorted(frame)
        else:
            yield from self._matches(frame)

    def _sorted(self, frame):
        sort_key = self._scope.collation.sort_key
        found = [
            (
                [sort_key(expression.evaluate(frame), expression.type) for expression, _ in self._order],
                {source: frame.rows[source] for source in self._level.sources},
            )
            for _ in self._matches(frame)
        ]
        for position, (_, descending) in reversed(list(enumerate(self._order))):
            found.sort(key=lambda entry: entry[0][position], reverse=descending)
        for _, rows in found:
            frame.rows.update(rows)
            yield

    def _matches(self, frame, position=0):
        if position == len(self._joins):
            if not self._where or self._where(frame):
                yield
            return
        source, on, lookup = self._level.sources[position], self._joins[position], self._lookups[position]
        matched = False
        if isinstance(source.relation, TableVariable):
            rows = source.relation.rows(frame)
        else:
            rows = source.relation.read(frame.session, **({lookup[0]: lookup[1](frame)} if lookup else {}))
        for row in rows:
            frame.rows[source] = row
            if not on or on(frame):
                matched = True
                yield from self._matches(frame, position + 1)
        if source.outer and not matched:
            frame.rows[source] = NO_MATCH
            yield from self._matches(frame, position + 1)


def _equalities(conditions):
    """Both readings of each `a = b` that must hold for the conditions to hold."""
    for condition in conditions:
        match condition:
            case syntax.Logical("AND", parts):
                yield from _equalities(parts)
            case syntax.Comparison("=", left, right):
                yield left, right
                yield right, left
