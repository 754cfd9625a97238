"""Expressions and queries as parsed, before their names are looked up."""

from typing import NamedTuple

from ...tds.datatypes import SqlType


class Literal(NamedTuple):
    type: SqlType
    value: object


class Variable(NamedTuple):
    name: str


class ColumnName(NamedTuple):
    parts: tuple[str, ...]


class Arithmetic(NamedTuple):
    operator: str
    left: object
    right: object


class FunctionCall(NamedTuple):
    name: str
    arguments: list


class Aggregate(NamedTuple):
    name: str
    argument: object  # None for COUNT(*)


class Cast(NamedTuple):
    operand: object
    type: SqlType
    style: int | None


class Case(NamedTuple):
    branches: list  # (condition, result)
    otherwise: object


class Comparison(NamedTuple):
    operator: str
    left: object
    right: object


class Logical(NamedTuple):
    operator: str
    conditions: list


class Not(NamedTuple):
    condition: object


class IsNull(NamedTuple):
    operand: object


class Like(NamedTuple):
    operand: object
    pattern: object
    escape: object


class InQuery(NamedTuple):
    operand: object
    query: object


class Exists(NamedTuple):
    query: object


class Star(NamedTuple):
    qualifier: tuple[str, ...]


class SelectItem(NamedTuple):
    expression: object
    alias: str | None = None
    variable: str | None = None


class TableName(NamedTuple):
    parts: tuple[str, ...]
    alias: str | None
    on: object
    outer: bool
    locks: bool = False


class Select(NamedTuple):
    distinct: bool
    top: object
    items: list[SelectItem]
    tables: list[TableName]
    where: object
    order: list  # (expression, descending)


class Parameter(NamedTuple):
    name: str
    type: SqlType
    default: Literal | None
    output: bool
