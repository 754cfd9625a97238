"""Agent takes each `$(...)` in a step for one of its tokens, and does not start a step with one that it lacks. Pure."""

import re
from collections.abc import Iterator

from .server import Hosting

_NAMES = (
    "A-DBN|A-SVR|A-ERR|A-SEV|A-MSG|JOBNAME|STEPNAME|DATE|INST|JOBID|MACH|MSSA|OSCMD|SQLDIR|SQLLOGDIR|STEPCT|STEPID"
    r"|SRVR|TIME|STRTTM|STRTDT|WMI\([^()]*\)"
)
_TOKEN = re.compile(rf"\$\(ESCAPE_(?:SQUOTE|DQUOTE|RBRACKET|NONE)\((?:{_NAMES})\)\)")
_WITHOUT_MACRO = re.compile(rf"\$\((?:{_NAMES})\)")


def token_faults(text: str, hosting: Hosting | None) -> Iterator[str]:
    """They do not quote the text, which may be a secret's."""
    for number, line in enumerate(text.split("\n"), start=1):
        starts = [found.start() for found in re.finditer(r"\$\(", line)]
        unknown = [start for start in starts if not _TOKEN.match(line, start)]
        if unknown and _WITHOUT_MACRO.match(line, unknown[0]):
            yield f"line {number} has a token with no macro, so Agent will not start it; write $(ESCAPE_NONE(...))"
        elif unknown:
            yield (
                f"line {number} has a $(...) that is none of Agent's tokens, so Agent will not start it; "
                "put the value into a variable first, or split the text between '$' and '('"
            )
        elif starts and hosting == "rds":
            yield f"line {number} has a token, and Amazon RDS has none; work the value out in T-SQL"
