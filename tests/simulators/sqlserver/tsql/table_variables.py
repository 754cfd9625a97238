"""Table variables. They belong to one run of a batch, and no rollback reaches them."""

from typing import NamedTuple

from . import values
from .errors import SqlError


class TableVariable(NamedTuple):
    name: str
    columns: tuple

    def open(self, session):
        pass

    def rows(self, frame):
        return frame.variables.setdefault(self, [])

    def add(self, frame, types, rows):
        if len(types) != len(self.columns):
            raise SqlError(213, "Column name or number of supplied values does not match table definition.")
        for row in rows:
            stored = {}
            for column, source, value in zip(self.columns, types, row, strict=True):
                values.check_convertible(source, column.type)
                if value is None and not column.nullable:
                    raise SqlError(515, f"Cannot insert the value NULL into column '{column.name}'.")
                stored[column.name] = values.convert(value, source, column.type)
                if isinstance(value, str) and values.family(column.type) == "string" and stored[column.name] != value:
                    raise SqlError(8152, "String or binary data would be truncated.")
            self.rows(frame).append(stored)


def insert_values(table, rows):
    def run(frame):
        for row in rows:
            table.add(frame, [each.type for each in row], [[each.evaluate(frame) for each in row]])

    return run


def insert_query(table, query):
    return lambda frame: table.add(frame, [column.type for column in query.columns], list(query.rows(frame)))


def insert_results(table, execute):
    def run(frame):
        frame.session.capture = lambda columns, rows: table.add(frame, [column.type for column in columns], rows)
        try:
            execute(frame)
        finally:
            frame.session.capture = None

    return run
