"""Finds keys and tokens by their shape, whatever stands before them."""

import re
from collections.abc import Iterator

from ..core.masking import Span

_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<found>-{5}BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-{5}(?:[^-]|-(?!-))+-{5}END [A-Z ]+-{5})",
        r"(?<![\w-])(?P<found>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",  # A JSON web token
        # Vendors' prefixes, for tokens whose rest may be only digits, hex or capitals
        r"\b(?P<found>(?:AKIA|ASIA)[A-Z0-9]{16})\b",
        r"(?<![\w-])(?P<found>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_|sk-|whsec_|sb_secret_|sbp_"
        r"|shp(?:at|ss)_|AIza|key-|dapi)(?=[\w-]{0,99}\d)[\w-]{20,})",
        # A string that a password policy would accept
        r"""(?<=['"])(?P<found>(?=[^'"]{0,40}[a-z])(?=[^'"]{0,40}[A-Z])(?=[^'"]{0,40}\d)"""
        r"""(?=[^'"]{0,40}[!#*^&?])\w[\w!#*^&?@$%+-]{7,39})(?=['"])""",
        # Addresses that are all it takes to post
        r"hooks\.slack\.com/\w+/(?P<found>[\w/]{20,})",
        r"(?<!\d)(?P<found>\d{8,12}:AA[\w-]{30,})",
        r"(?i)(?:hook|ping|trigger)[^\s'\"]{0,200}/(?P<found>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?![\w@-])",
        r"://[^\s'\"]{1,200}/(?P<found>[0-9a-f]{24,})(?![\w.-])",
    )
]
_URL = re.compile(r"://[^\s'\"]+")
_IN_URL, _OUTSIDE_URL = re.compile(r"[\w~.%+-]{20,}=*"), re.compile(r"[\w~.+/-]{20,}=*")
PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
"""A word or a number within a name."""
_HEX = re.compile(r"(?:0x)?[0-9a-f-]{16,}|(?:0x)?[0-9A-F-]{16,}")
_NAMES_AN_ID = re.compile(r"(?:[\W_]u?id|[a-z]Id|ID|(?i:hash|checksum|base64)|BIN)\W{0,8}N?\W{0,2}$")
_SHORT_WORD = re.compile(r"""(?<![^\s'"/:=])(?=[A-Za-z]{0,18}\d)[A-Za-z0-9]{8,19}(?![^\s'"/@|;&])""")
_OF_A_TOKEN, _OF_A_PASSWORD = (8, 3), (5, 2)
"""The fewest pieces, and their greatest average length. A shorter text needs to be plainer about it."""


def _looks_random(text: str) -> bool:
    return _alternates(text, *_OF_A_TOKEN)


def _alternates(text: str, fewest: int, longest: int) -> bool:
    """Names are made of words and numbers. Where chance chose, case and digits alternate every few characters."""
    pieces = PIECE.findall(text)
    is_mixed = bool(re.search("[a-z]", text) and re.search("[A-Z]", text))
    return is_mixed and len(pieces) >= fewest and sum(map(len, pieces)) <= longest * len(pieces)


def looks_like_key(text: str) -> bool:
    """Hex and UUIDs are mostly ids and checksums, so they count only where a name hints at more."""
    return _looks_random(text) or bool(_HEX.fullmatch(text) and re.search("[a-fA-F]", text))


def _holds_random(run: str) -> bool:
    """A prefix of words may hide a token's rest. A name may have many short parts, but no long one that is random."""
    parts = [part for part in re.findall(r"[^\W_]{8,}", run) if not _HEX.fullmatch(part)]
    is_mixed_throughout = _looks_random(run) and any(_alternates(part, 4, 3) for part in parts)
    return is_mixed_throughout or any(_looks_random(part) for part in parts if len(part) >= 20)


def shaped_secrets(text: str) -> Iterator[Span]:
    yield from (match.span("found") for shape in _SHAPES for match in shape.finditer(text))
    outside = _URL.sub(lambda url: " " * len(url[0]), text)
    runs = [*_OUTSIDE_URL.finditer(outside)]
    runs += [run for url in _URL.finditer(text) for run in _IN_URL.finditer(text, *url.span())]
    runs = [run for run in runs if _holds_random(run[0])]
    runs += [word for word in _SHORT_WORD.finditer(text) if _alternates(word[0], *_OF_A_PASSWORD)]
    for run in runs:
        if not _NAMES_AN_ID.search(text, max(run.start() - 20, 0), run.start()):
            yield run.span()
