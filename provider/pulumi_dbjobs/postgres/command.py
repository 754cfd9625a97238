"""A cron entry's command, which is all the room there is for a job's mark, description and steps."""

import json
import re
from dataclasses import dataclass, field

from ..core.mark import Mark, split_mark, with_mark
from .do_block import as_block, steps_of_block
from .specs import StepDefinition
from .sql_text import has_several

_HEADER = re.compile(r"^-- (.*\[dbjobs:.*)\n?", re.MULTILINE)
_BY_ROLE = "(by role) "
_STEP = re.compile(r"^-- step: (.*)\n", re.MULTILINE)
# On a line of its own, in case the step ends in a comment.
_END_OF_STEP = "\n;\n"


@dataclass(frozen=True)
class Command:
    description: str
    mark: Mark | None
    body: str
    by_role: bool = False
    """Its stack names it together with its role, so the name alone never means it."""
    in_ascii: bool = field(default=False, compare=False)
    """The description is escaped, as a character that the job's database lacks would fail each run."""

    @classmethod
    def parse(cls, text: str) -> "Command":
        if header := _HEADER.search(text):
            quoted, mark = split_mark(header[1].removeprefix(_BY_ROLE))
            if mark:
                body = text[: header.start()] + text[header.end() :]
                return cls(_unquote(quoted), mark, body, header[1].startswith(_BY_ROLE), quoted.isascii())
        return cls("", None, text)

    def __str__(self) -> str:
        if self.mark is None:
            return self.body
        # JSON keeps the description on one line, and so inside the comment.
        quoted = json.dumps(self.description, ensure_ascii=self.in_ascii) if self.description else ""
        return f"-- {_BY_ROLE * self.by_role}{with_mark(quoted, self.mark)}\n{self.body}"


def _unquote(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:
        return quoted


def join_steps(steps: list[StepDefinition]) -> str:
    """As they are: what an adopted job has, and what releases up to 0.2 wrote."""
    if len(steps) == 1:
        return steps[0].sql
    return "".join(f"-- step: {step.name}\n{step.sql}{_END_OF_STEP}" for step in steps)


def body_for(steps: list[StepDefinition]) -> str:
    """One statement, which cannot hold up the scheduler. Raises `Refused` for what only several can do."""
    joined = join_steps(steps)
    return as_block(steps) if has_several(joined) else joined


def split_steps(body: str, expected: list[StepDefinition]) -> list[StepDefinition]:
    if body == join_steps(expected):
        return expected
    if in_block := steps_of_block(body, expected[0].name):
        return in_block
    _, *parts = _STEP.split(body)
    names, texts = parts[::2], parts[1::2]
    steps = [
        StepDefinition(name=name, sql=sql.removesuffix(_END_OF_STEP)) for name, sql in zip(names, texts, strict=True)
    ]
    if steps and join_steps(steps) == body:
        return steps
    return [StepDefinition(name=expected[0].name, sql=body)]
