"""A job as it is on the agent."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from .specs import StepDefinition
from .timing import Timing


@dataclass(frozen=True)
class AgentJob:
    description: str
    enabled: bool
    timing: Timing
    version: int
    seen_at: datetime
    fetch_steps: Callable[[], list[StepDefinition]]
    """They take a request of their own, which status, history and delete can do without. It is made once."""

    @property
    def steps(self) -> list[StepDefinition]:
        return self.fetch_steps()
