"""Reads the labelled commands. Their tokens are made at run time, so that no scanner finds any in this repository."""

import base64
import json
import random
import re
import string
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID

from pulumi_dbjobs.importing.passwords import split_passwords

_BASE62 = string.ascii_letters + string.digits
_CAPITALS = string.ascii_uppercase + string.digits
_WORDS = ("Summer", "Tiger", "Oracle", "Welcome", "Backup", "Harbour", "Falcon", "Winter")


class Command(NamedTuple):
    text: str
    secrets: list[tuple[int, int]]


class Score(NamedTuple):
    secrets: int
    missed: list[str]
    false_hits: list[str]


def made_up(kind, rng):
    def some(count, letters=_BASE62):
        return "".join(rng.choices(letters, k=count))

    def encoded(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def random_base64(count):
        return base64.b64encode(rng.randbytes(count)).decode()

    if kind.startswith("hex"):
        return some(int(kind[3:]), "0123456789abcdef")
    fence = "-" * 5 + "{} PRIVATE KEY" + "-" * 5
    return {
        "password": lambda: rng.choice([rng.choice(_WORDS) + some(4, string.digits), some(11)]) + some(1, "!#*_"),
        "short": lambda: rng.choice([rng.choice(_WORDS) + some(2, string.digits), some(8) + "7"]),
        "uuid": lambda: str(UUID(int=rng.getrandbits(128), version=4)),
        "base62short": lambda: some(24),
        "base62": lambda: some(32),
        "base62long": lambda: some(64),
        "base64": lambda: random_base64(32),
        "base64long": lambda: random_base64(300),
        "base64url": lambda: encoded(rng.randbytes(40)) + "==",
        "basic": lambda: base64.b64encode(f"etl:{some(9)}".encode()).decode(),
        "storage": lambda: random_base64(64),
        "sas": lambda: quote(random_base64(32), safe=""),
        "jwt": lambda: ".".join(
            map(encoded, (b'{"alg":"HS256"}', json.dumps({"ref": some(20)}).encode(), rng.randbytes(32)))
        ),
        "pem": lambda: "\n".join([fence.format("BEGIN"), random_base64(48), random_base64(48), fence.format("END")]),
        "awsid": lambda: "AK" + "IA" + some(16, string.ascii_uppercase + "234567"),
        "awssecret": lambda: random_base64(30),
        "entra": lambda: f"{some(3)}8Q~{some(16)}.{some(8)}_{some(8)}",
        "github": lambda: "gh" + f"p_{some(36)}",
        "gitlab": lambda: "gl" + f"pat-{some(20)}",
        "google": lambda: "AI" + f"za{some(35, _BASE62 + '-_')}",
        "openai": lambda: "sk-" + f"proj-{some(100, _BASE62 + '-_')}",
        "sendgrid": lambda: "SG" + f".{some(22)}.{some(43)}",
        "slack": lambda: "xo" + f"xb-{some(12, string.digits)}-{some(13, string.digits)}-{some(24)}",
        "slackhook": lambda: f"T{some(10, _CAPITALS)}/B{some(10, _CAPITALS)}/{some(24)}",
        "stripe": lambda: "sk_" + f"live_{some(24)}",
        "supabase": lambda: "sb_" + f"secret_{some(22)}_{some(8)}",
        "telegram": lambda: f"{some(10, string.digits)}:AA{some(33, _BASE62 + '-_')}",
    }[kind]()


def read(name, seed=0):
    rng, commands = random.Random(seed), []
    for line in Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("# "):
            filled = re.sub("⟨(.+?)⟩", lambda kind: made_up(kind[1], rng), line.replace("⏎", "\n"))
            text, secrets = "", []
            for number, piece in enumerate(re.split("[«»]", filled)):
                secrets += [(len(text), len(text) + len(piece))] * (number % 2)
                text += piece
            commands.append(Command(text, secrets))
    return commands


def score(commands, found):
    """`found` has the spans for each command. A secret is missed if any of it stays; a false hit touches none."""
    missed, false_hits = [], []
    for (text, secrets), spans in zip(commands, found, strict=True):
        moved = {at for span in spans for at in range(*span)}
        secret = {at for span in secrets for at in range(*span)}
        missed += [f"{text[slice(*span)]} in {text}" for span in secrets if not moved.issuperset(range(*span))]
        false_hits += [f"{text[slice(*span)]} in {text}" for span in spans if secret.isdisjoint(range(*span))]
    return Score(sum(len(each.secrets) for each in commands), missed, false_hits)


def moved_by_import(text):
    marked = split_passwords(text, lambda secret: "\1" + "\2" * (len(secret) - 1), str)
    return [match.span() for match in re.finditer("\1\2*", marked)]
