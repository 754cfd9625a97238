"""A field in the files against the same field on the server, line by line, with secrets masked."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from .compare import SUMMARY
from .data import map_leaves
from .masking import MASK, mask

LEGEND = "- files, + server"

_CONTEXT_LINES = 2
_HIDDEN = "[hidden, as it may hold a secret]"


def line_diff(ours: Any, theirs: Any, secrets: Sequence[str], *, hide: bool) -> list[str]:
    our_lines, their_lines = _lines(ours, secrets), _lines(theirs, secrets)
    if our_lines == their_lines:
        return ["+ (differs only in a secret or in line endings)"]
    groups = list(SequenceMatcher(None, our_lines, their_lines, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES))
    # Where a secret's line has changed, any line of the server's may hold an older or newer one that we do not know.
    hide = hide or any(
        tag != "equal" and MASK in line for group in groups for tag, i, j, _, _ in group for line in our_lines[i:j]
    )

    def lines() -> Iterator[str]:
        for number, group in enumerate(groups):
            yield from ["  ..."] if number else []
            for tag, i, j, k, m in group:
                yield from (f"{' ' if tag == 'equal' else '-'} {line}" for line in our_lines[i:j])
                if tag != "equal" and k < m:
                    yield from [f"+ {_HIDDEN}"] if hide else (f"+ {line}" for line in their_lines[k:m])

    return list(lines())


def _lines(value: Any, secrets: Sequence[str]) -> list[str]:
    value = map_leaves(value, lambda leaf: mask(leaf, secrets) if isinstance(leaf, str) else leaf)
    if value is None:
        return []
    if isinstance(value, str):
        return value.replace("\r\n", "\n").split("\n")
    if isinstance(value, list) and all(isinstance(item, dict) and SUMMARY in item for item in value):
        return [item[SUMMARY] + _particulars(item) for item in value]
    # Here, so that a provider that meets no conflict does not wait for it.
    from .yaml_text import as_yaml

    return as_yaml(_canonical(value)).removesuffix("...\n").splitlines()


def _particulars(entry: dict[str, Any]) -> str:
    """What a schedule's words leave out."""
    notes = [f"{key}: {entry[key]}" for key in ("name", "database", "server", "enabled") if key in entry]
    return f" ({', '.join(notes)})" if notes else ""


def _canonical(value: Any) -> Any:
    """What has been through Pulumi has floats for numbers, and its keys in another order."""
    return json.loads(
        json.dumps(value, sort_keys=True),
        parse_float=lambda text: int(float(text)) if text.endswith(".0") else float(text),
    )
