"""A program's place in the life cycle."""

import re

from ..core.errors import Refused
from ..core.platform import Fields
from ..core.validation import Refusals
from .actions import WITHOUT_ARGUMENTS, action_text, change_action, define_action, observe_action
from .attributes import LIMITS, check_limits, flag
from .block import NULL, Block
from .catalog import Record, View
from .client import Row
from .definitions import ArgumentDefinition, ProgramDefinition
from .kind import SchedulerKind, Use
from .names import PLAIN, check_size, stored
from .server import Server
from .specs import Argument, Program

RUN_BY = "program_owner = {owner} AND program_name = {name}"
RUN_BY_STEPS = Use("all_scheduler_chain_steps", "chain_name", RUN_BY)

_ARGUMENTS = View(
    "all_scheduler_program_args",
    "program_name",
    ("argument_position", "argument_name", "argument_type", "metadata_attribute", "default_value"),
)
# The view rebuilds a type from its code, so synonyms cannot be told apart.
_SYNONYMS = {"VARCHAR": "VARCHAR2"} | dict.fromkeys(("INTEGER", "INT", "SMALLINT", "DECIMAL", "NUMERIC"), "NUMBER")
_IN_VIEW = {"PL/SQL BOOLEAN": "BOOLEAN", "NATIVE INTEGER": "PLS_INTEGER"}
# Types that may share a code, although each is sent as it is written.
_ALIKE = (
    {"NUMBER", "FLOAT", "REAL", "DOUBLE PRECISION", "DEC", "PLS_INTEGER", "BINARY_INTEGER", "NATURAL", "POSITIVE"},
    {"VARCHAR2", "NVARCHAR2", "STRING"},
    {"CHAR", "NCHAR", "CHARACTER"},
    {"CLOB", "NCLOB"},
)


class ProgramKind(SchedulerKind[ProgramDefinition]):
    definition = ProgramDefinition
    view = View(
        "all_scheduler_programs", "program_name", ("enabled", "program_type", "program_action", "number_of_arguments")
    )
    parts = (_ARGUMENTS,)
    attributes = (flag("detached"), *LIMITS)
    uses = (Use("all_scheduler_jobs", "job_name", RUN_BY), RUN_BY_STEPS)
    drop = ("DROP_PROGRAM", "program_name")

    def define_fields(self, spec: Program, server: Server, refusals: Refusals) -> Fields:
        fields, arguments = define_action(spec, server.schema_name), {}
        check_limits(spec, refusals)
        if spec.arguments and fields["type"] in WITHOUT_ARGUMENTS:
            refusals.add("a PL/SQL block takes none; use `procedure`", "arguments")
        for index, argument in enumerate(spec.arguments):
            with refusals.at("arguments", index):
                arguments[str(index + 1)] = _define_argument(argument)
        names = [each.name for each in arguments.values() if each.name]
        if len(set(names)) < len(names):
            refusals.add("two have the same name; rename one", "arguments")
        return fields | {"arguments": arguments, "argument_count": len(arguments)}

    def observe_fields(self, record: Record, expected: ProgramDefinition) -> Fields:
        row = record.row
        return observe_action(row["program_type"], row["program_action"], record.owner, expected) | {
            "argument_count": row["number_of_arguments"] or 0,
            "arguments": {
                (position := str(each["argument_position"])): _observe_argument(each, expected.arguments.get(position))
                for each in record.parts[_ARGUMENTS]
            },
        }

    def create(self, block: Block, name: str, want: ProgramDefinition, comments: str) -> ProgramDefinition:
        block.call(
            "CREATE_PROGRAM",
            program_name=name,
            program_type=want.type,
            program_action=action_text(want),
            number_of_arguments=want.argument_count,
            enabled=False,
            comments=comments,
        )
        born = ("name", "type", "steps", "calls", "argument_count")
        return ProgramDefinition(enabled=False, **{key: getattr(want, key) for key in born})

    def change(
        self, block: Block, name: str, have: ProgramDefinition, want: ProgramDefinition, record: Record | None
    ) -> None:
        positions = {argument.name: position for position, argument in want.arguments.items() if argument.name}
        for position, argument in have.arguments.items():
            # A name may be moving to another position.
            if position not in want.arguments or positions.get(argument.name or "", position) != position:
                block.call("DROP_PROGRAM_ARGUMENT", program_name=name, argument_position=int(position))
        change_action(block, name, "program", have, want)
        for position, argument in want.arguments.items():
            if have.arguments.get(position) == argument:
                continue
            place = {"program_name": name, "argument_position": int(position), "argument_name": argument.name}
            if argument.metadata:
                block.call("DEFINE_METADATA_ARGUMENT", **place, metadata_attribute=argument.metadata)
            else:
                default = NULL if argument.default == "" else argument.default
                block.call("DEFINE_PROGRAM_ARGUMENT", **place, argument_type=argument.type, default_value=default)
        super().change(block, name, have, want, record)

    def pauses_for(self, have: ProgramDefinition, want: ProgramDefinition) -> bool:
        return (have.type, have.arguments) != (want.type, want.arguments)


def _define_argument(argument: Argument) -> ArgumentDefinition:
    if argument.name and not re.fullmatch(PLAIN, argument.name):
        raise Refused("should be letters, digits and '_', beginning with a letter", "name")
    name = stored(argument.name, "name") if argument.name else None
    if argument.metadata:
        if argument.default is not None or "type" in argument.model_fields_set:
            raise Refused("is filled in by the scheduler; leave out `type` and `default`", "metadata")
        return ArgumentDefinition(name=name, metadata=argument.metadata)
    if "(" in argument.type:
        raise Refused(f"Oracle keeps no length; write {argument.type.partition('(')[0]}", "type")
    check_size(argument.default or "", "default")
    return ArgumentDefinition(name=name, type=_type(argument.type), default=argument.default)


def _observe_argument(row: Row, expected: ArgumentDefinition | None) -> ArgumentDefinition:
    if metadata := row["metadata_attribute"]:
        return ArgumentDefinition(name=row["argument_name"], metadata=metadata.lower())
    default = None if row["default_value"] == "<NO VALUE>" else row["default_value"] or ""
    live = _type(_IN_VIEW.get(row["argument_type"], row["argument_type"] or ""))
    if expected and expected.type and _shows_as(expected.type, live):
        live = expected.type
    return ArgumentDefinition(name=row["argument_name"], type=live, default=default)


def _shows_as(declared: str, live: str) -> bool:
    """A user's type shows with its owner, whom only the server knows where a synonym leads there."""
    is_same_name = f".{live}".upper().endswith("." + declared.replace('"', ""))
    return is_same_name or any({declared, live} <= types for types in _ALIKE)


def _type(text: str) -> str:
    name = " ".join(text.upper().split())
    return _SYNONYMS.get(name, name)
