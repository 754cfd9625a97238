"""The vocabulary that users write on every platform."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationInfo,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue, SkipJsonSchema
from pydantic_core import CoreSchema, core_schema

from ..schedule import Schedule
from .errors import Refused
from .model import Model
from .text import read_text

T = TypeVar("T")

AFTER = "after"
"""In a job's spec and definition, the names on the server of the jobs that it follows."""


STAND_IN = "dbjobsunknownvalue"
"""Takes the place of an unknown value, so that a preview still checks all the rest."""

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def _storable(text: str) -> str:
    if found := _UNSTORABLE.search(text):
        raise Refused(f"holds the character U+{ord(found[0]):04X}, which a server cannot store")
    return text


def _name(text: str) -> str:
    if not text.strip():
        raise Refused("cannot be empty")
    if re.search(r"[\x00-\x1f]", text):
        raise Refused("cannot hold a line break or another control character")
    return _storable(text.strip())


def _adopt(value: Any) -> Any:
    value = {"true": True, "false": False}.get(str(value).lower(), value)
    if isinstance(value, bool) or (isinstance(value, str) and re.fullmatch(r"[^/\s]+/[^/\s]+|id:\S+", value)):
        return value
    raise Refused("should be true, or the <project>/<stack> that manages it now")


def listed(value: Any) -> Any:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


@dataclass(frozen=True)
class Shorthand:
    """Annotates a field that may also be written another way, for validation and for the JSON Schema alike."""

    expand: Callable[[Any, ValidationInfo], Any]
    other_form: Callable[[JsonSchemaValue], JsonSchemaValue]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_before_validator_function(self.expand, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        full = handler(schema)
        return {"anyOf": [self.other_form(full), full]}


def short_for(key: str, section: str | None = None) -> Shorthand:
    """Lets text stand for a mapping with just this key. The text may name something under `section`."""
    text: JsonSchemaValue = {"type": "string"}
    form = {"anyOf": [text, text | {"x-section": section}]} if section else text
    return Shorthand(lambda value, _: {key: value} if isinstance(value, str) else value, lambda _: form)


def refers_to(section: str) -> Shorthand:
    """Lets a field name a declaration in a stack file. The validation context finds it by section and key."""

    def look_up(value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return value
        if info.context is None:
            raise Refused(f"in Python, pass the object itself in place of the name '{value}'")
        if not value:
            raise Refused("is empty; give it a value, or leave it out")
        return info.context(section, value)

    return Shorthand(look_up, lambda _: {"type": "string", "x-section": section})


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[str, AfterValidator(_name)]
OneOrMore = Annotated[list[T], Shorthand(lambda value, _: listed(value), lambda full: full["items"])]


class Spec(Model):
    """A thing with a name of its own: a job, a named schedule, a target group."""

    key: SkipJsonSchema[str] = Field("", exclude=True)
    name: Name | None = None
    """The name on the server; by default the key."""
    adopt: Annotated[bool | str, BeforeValidator(_adopt)] = False
    """Take over an object of this name: `true` if nothing manages it, or the `<project>/<stack>` that does.

    Where names may repeat, `id:<id>` says which one.
    """

    imported: str = Field("", exclude=True)
    """Written by `dbjobs import`: a fingerprint of what the server had. Adopting stops if that was edited since."""

    used_by_name: ClassVar[bool] = False
    """Whether those that use it take its name and nothing else."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_key(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("name") is None and "key" in values:
            return values | {"name": values["key"]}
        return values

    @property
    def server_name(self) -> str:
        return self.name or self.key


def link_to(section: str, key: str) -> str:
    return f"{section}/{key}"


class NamedSchedule(Spec, Schedule):
    """A schedule that several jobs can use."""


class Script(Model):
    sql: Text | None = None
    """The SQL to run."""
    file: str | None = None
    """A file that holds the SQL, relative to the job file (in Python, to the project)."""

    def text(self) -> str:
        if self.sql is not None and self.file is not None:
            raise Refused("give `sql` or `file`, not both", "file")
        text = self.sql if self.file is None else read_text(Path(self.file))
        if text is None or not text.strip():
            raise Refused("has nothing to run; give `sql` or `file`")
        return text


class StepSpec(Script):
    name: Name | None = None
    """The step's name; by default `step 1`, `step 2` and so on."""


class JobSpec(Script, Spec):
    description: Annotated[Text, AfterValidator(str.strip)] = ""
    """What the job is for."""
    enabled: bool = True
    """A disabled job stays on the server, and its schedules do not start it."""
    schedule: OneOrMore[Annotated[Schedule, refers_to("schedules")]] = Field(default_factory=list)
    """A named schedule, a schedule, or a list of them; none means on demand."""

    instead_of_after: ClassVar[str] = "make them steps of one job"
    """What to advise, on a platform whose jobs have no `after`."""

    @model_validator(mode="before")
    @classmethod
    def _after_is_supported(cls, values: Any) -> Any:
        if isinstance(values, dict) and AFTER in values and AFTER not in cls.model_fields:
            raise Refused(f"this platform cannot start a job after others; {cls.instead_of_after}", AFTER)
        return values


StepT = TypeVar("StepT", bound=StepSpec)


def is_declared_empty(job: JobSpec, steps: list[StepT]) -> bool:
    """Whether it says `steps: []`, rather than having left its SQL out by mistake."""
    return "steps" in job.model_fields_set and (steps, job.sql, job.file) == ([], None, None)


def steps_of(job: JobSpec, steps: list[StepT], step_type: type[StepT]) -> list[tuple[tuple[str | int, ...], StepT]]:
    """A job's steps, each named and with its path for messages. A job with `sql` or `file` has one."""
    if not steps:
        return [((), step_type(name="step 1", sql=job.sql, file=job.file))]
    if job.sql is not None or job.file is not None:
        raise Refused("a job has `steps`, or else `sql` or `file`; move this one into a step", "steps")
    named: dict[str, tuple[tuple[str | int, ...], StepT]] = {}
    for index, step in enumerate(steps):
        name = step.name or f"step {index + 1}"
        if name.casefold() in named:
            raise Refused(f"two steps are called '{name}'; rename one", "steps", index, "name")
        named[name.casefold()] = ("steps", index), step.model_copy(update={"name": name})
    return list(named.values())
