"""What a job or a program runs."""

import re
from collections.abc import Sequence

from ..core.errors import Refused
from ..core.platform import Fields
from ..core.specs import steps_of
from .block import Block
from .definitions import ActionDefinition, StepDefinition
from .job_specs import Job, Step
from .names import check_size, qualified
from .specs import Action

PLSQL = "PLSQL_BLOCK"
SCRIPTS = {"externalScript": "EXTERNAL_SCRIPT", "sqlScript": "SQL_SCRIPT", "backupScript": "BACKUP_SCRIPT"}
WITHOUT_ARGUMENTS = (PLSQL, "CHAIN")

CALLS = {"procedure": "STORED_PROCEDURE", "executable": "EXECUTABLE", "chain": "CHAIN"}
_STRING_OR_COMMENT = re.compile(
    r"""\bn?q'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(\S).*?\1)'|'[^']*'|"[^"]*"|(--[^\n]*|/\*.*?\*/)""", re.S | re.I
)
_SQL_PLUS = re.compile(r"\s*(exec(?:ute)?(?!\s+immediate\b)|call)\s+\w", re.I)
_SQL_PLUS_SETTING = re.compile(
    r"\s*(set(?!\s+(?:transaction|role|constraints?)\b)|whenever|spool|prompt|rem|define|conn(?:ect)?)\s+\w", re.I
)
_DDL = re.compile(r"\s*(create|alter|drop|truncate|grant|revoke|analyze|purge)\s+\w", re.I)


def define_action(spec: Action, schema: str) -> Fields:
    choices = [key for key in ("sql", "file", "steps", *CALLS, "program") if key in type(spec).model_fields]
    given = [key for key in choices if getattr(spec, key) not in (None, [])]
    if not given:
        raise Refused(f"has nothing to run; give one of {', '.join(choices)}")
    if len(given) > 1:
        raise Refused(f"give `{given[0]}` or `{given[1]}`, not both", given[1])
    key, value = given[0], getattr(spec, given[0])
    if key in ("sql", "file", "steps"):
        return _define_text(spec, key)
    if spec.type:
        raise Refused(f"says what `sql` or `file` holds; leave it out with `{key}`", "type")
    if key == "program":
        return {"type": None, "steps": [], "program": value.within(schema)}
    if key == "procedure" and re.search(r"[\s(;]", re.sub(r'"[^"]*"', "", value)):
        raise Refused("is a name alone; pass values as `arguments`, or write the call as `sql`", key)
    calls = value.within(schema) if key == "chain" else value
    check_size(calls, key)
    return {"type": CALLS[key], "steps": [], "calls": calls}


def _define_text(spec: Action, key: str) -> Fields:
    action_type = SCRIPTS.get(spec.type or "", PLSQL)
    if key == "steps" and action_type != PLSQL:
        raise Refused("steps are PL/SQL; put a script into one `sql` or `file`, or use a chain", "steps")
    given = steps_of(spec, spec.steps, Step) if isinstance(spec, Job) else [((), Step(sql=spec.sql, file=spec.file))]
    steps = []
    for path, step in given:
        if step.retries or step.retry_delay:
            advice = "Oracle retries whole jobs, at its own pace; set `restartOnFailure` on the job"
            raise Refused(advice, *path, "retries" if step.retries else "retryDelay")
        steps.append(StepDefinition(name=step.name or "step 1", sql=step.text()))
        if action_type == PLSQL:
            _check_plsql(steps[-1].sql, *(path or (key,)))
    check_size(_text(action_type, steps), key, advice="move the code into a stored procedure, or a file on the server")
    return {"type": action_type, "steps": steps}


def _check_plsql(sql: str, *path: str | int) -> None:
    """Oracle compiles a block only when it runs, so the usual slips would otherwise show at night."""
    code = _code(sql)
    if found := _SQL_PLUS.match(code):
        raise Refused(f"{found[1].upper()} is not PL/SQL; write the call alone, as in `load_sales(1);`", *path)
    if found := _SQL_PLUS_SETTING.match(code):
        raise Refused(
            f"{found[1].upper()} is a command of SQL*Plus, which a job's PL/SQL cannot hold; remove it", *path
        )
    if found := _DDL.match(code):
        raise Refused(f"PL/SQL cannot {found[1].upper()} directly; write EXECUTE IMMEDIATE '...'", *path)
    if re.search(r";\s*\n\s*/\s*\n\s*\S", code):
        raise Refused(
            "goes on after its `/`; give each block a step of its own, and remove commands of SQL*Plus", *path
        )


def _code(sql: str) -> str:
    """With comments and strings blanked out, and all else in its place."""
    return _STRING_OR_COMMENT.sub(lambda match: (" " if match[2] else "'") * len(match[0]), sql)


def _statement(sql: str) -> str:
    if (code := _code(sql).rstrip()).endswith("/"):
        sql = re.sub(r"\n\s*\Z", "", sql[: len(code) - 1])
    return sql if _code(sql).rstrip().endswith(";") else f"{sql}\n;"


def _text(action_type: str | None, steps: Sequence[StepDefinition]) -> str:
    if action_type != PLSQL:
        return steps[0].sql
    if len(steps) == 1:
        text = _statement(steps[0].sql)
        # Oracle adds its own code to the last line, where a `--` comment would hide it.
        return text if _code(f"{text}$").endswith("$") else f"{text}\n/* end */"
    blocks = (f"-- step: {step.name}\nBEGIN\n{_statement(step.sql)}\nEND;\nCOMMIT;\n" for step in steps)
    return f"BEGIN\n{''.join(blocks)}END;"


def action_text(action: ActionDefinition) -> str | None:
    return _text(action.type, action.steps) if action.steps else action.calls


def observe_action(action_type: str | None, text: str | None, owner: str, expected: ActionDefinition) -> Fields:
    if text is None or action_type in CALLS.values():
        return {"type": action_type, "calls": qualified(text, owner) if text and action_type == "CHAIN" else text}
    if expected.steps and text == action_text(expected):
        return {"type": action_type, "steps": expected.steps}
    name = expected.steps[0].name if len(expected.steps) == 1 else "step 1"
    return {"type": action_type, "steps": [StepDefinition(name=name, sql=text)]}


def change_action(block: Block, name: str, prefix: str, have: ActionDefinition, want: ActionDefinition) -> None:
    """`prefix` is `job` or `program`."""
    # Beside a program, even a count of 0 may be refused.
    old_count, new_count = (each.argument_count if each.type else None for each in (have, want))
    count = [("number_of_arguments", old_count, new_count)]
    action = [(f"{prefix}_type", have.type, want.type), (f"{prefix}_action", action_text(have), action_text(want))]
    # Some types take no arguments, so the count falls before the type changes and rises after.
    for attribute, old, new in count + action if want.argument_count < have.argument_count else action + count:
        if old != new:
            block.set(name, attribute, new)
