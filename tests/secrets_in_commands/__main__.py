"""Prints how import does on these commands, and with `-v` each mistake: `python -m tests.secrets_in_commands`."""

import sys

from tests.secrets_in_commands.commands import moved_by_import, read, score

for name in ("tuning", "held_out"):
    commands = read(name)
    total, missed, false_hits = score(commands, [moved_by_import(each.text) for each in commands])
    print(f"{name}: {len(commands)} commands, {len(missed)} of {total} secrets missed, {len(false_hits)} false hits")
    if "-v" in sys.argv:
        print(*(f"  missed {each}" for each in missed), *(f"  moved {each}" for each in false_hits), sep="\n")
