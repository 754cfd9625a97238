"""Checks the environments that job files name. A stack that a name misses loses the job, or its override."""

import re
from collections.abc import Mapping

from ..core.errors import Refused
from ..core.text import suggest
from .config import StackConfig
from .problems import KeyPath
from .project import Project


class Environments:
    def __init__(self, project: Project, config: StackConfig) -> None:
        self.own = config.settings.environment
        self._declared = project.environments | {self.own}
        of_system = project.environments_of(config.settings.system_name)
        self._near = {name for name in self._declared if _is_near(name, self.own, side_by_side=name in of_system)}
        self._config = config

    def check(self, names: Mapping[KeyPath, str]) -> None:
        """Takes the names in one entry or `defaults`. One that has both of a pair tells them apart on purpose."""
        for path, name in names.items():
            if name not in self._declared:
                raise Refused(f"no stack declares the environment '{name}'{suggest(name, self._declared)}", *path)
            if name in self._near and self.own not in names.values():
                raise Refused(
                    f"'{name}' misses this stack, whose environment is '{self.own}' at "
                    f"{self._config.place('environment')}; spell both alike, or if they really are two environments, "
                    f"add `{self.own}: {{}}` under `environments` here",
                    *path,
                )


def _is_near(first: str, second: str, *, side_by_side: bool) -> bool:
    """`side_by_side` is whether one system has a stack for each."""
    words, others = (re.findall(r"[^\W_]+", name.casefold()) for name in (first, second))
    if "".join(words) == "".join(others):
        return True
    differing = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    return len(words) == len(others) and len(differing) == 1 and _is_slip(*differing[0], side_by_side=side_by_side)


def _is_slip(first: str, second: str, *, side_by_side: bool) -> bool:
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) < 3 or re.findall(r"\d+$", first) != re.findall(r"\d+$", second):
        return False
    at = next((index for index, letter in enumerate(shorter) if letter != longer[index]), len(shorter))
    if shorter == longer[:at] + longer[at : at + 2][::-1] + longer[at + 2 :]:
        return True
    # Words of three letters are initials, as in uat and oat.
    by_one_letter = len(longer) > 3 and longer[at + 1 :] in (shorter[at:], shorter[at + 1 :])
    if 0 < at < len(longer) - 1 and shorter not in longer:
        return by_one_letter
    # A difference at either end may be meant, as in deva and devb, or prod and proddr.
    return not side_by_side and (by_one_letter or longer.startswith(shorter))
