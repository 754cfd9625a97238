"""Finds secrets by the name that they are given to: a variable, a column, a header, a key in JSON or in a URL."""

import re
from collections.abc import Iterator

from ..core.masking import Span
from .secret_shapes import PIECE, looks_like_key

_PASSWORD = re.compile(r"passw(?:or)?d|pwd|passphrase|\b(?:pass|pw|pin)\b")
_TOKEN = re.compile(
    r"secret|token(?!s)|\b(?:authorization|sig|sas)\b"
    r"|(?:api|access|account|private|subscription|functions|encryption|service|role|auth|licen[cs]e|signing|app|cron)"
    r" ?key\b"
)
_ABOUT_ONE = re.compile(
    r" (?:name|type|kind|id|url|uri|endpoint|file|path|age|count|days|length|lifetime|ttl|date|at|on|status|state"
    r"|policy|expir\w+|changed|used|required|column|version)$"
)
_HINT = re.compile(r"\b(?:auth|signature|hmac|credentials?|cookie|bearer|jwt|salt)\b")
_FAINT_HINT = re.compile(r"key\b|\b(?:code|appid)\b")
"""In SQL these are mostly a row's key or code. In a URL they often let the caller in."""
_SECRET_HEADER = re.compile(
    r"\w[\w-]*-(?:signature|hmac|auth|credentials?)(?:-(?:sha)?\d+)?"
    r"|x-(?![\w-]*(?:idempotency|partition|cache|routing|dedup|public))[\w-]*key",
    re.IGNORECASE,
)
_NO_WORD = re.compile(r"(?=[A-Z\d]{0,99}[a-z])(?=[A-Za-z]{0,99}\d)[A-Za-z\d]{8}|[\w+/-]{6}(?:=|%3[Dd]){1,2}$")
_HEADER = re.compile(r".+-.+|authorization|apikey", re.IGNORECASE)

_TYPE = r"(?:\s+constant)?\s+(?:[\w.]+%type|n?(?:var)?char2?|text|sysname|clob|raw|string)\s*(?:\([\w ]+\))?"
_CONVERSION = r"(?:(?:hextoraw|utl_raw\.cast_to_raw|decode|cast)\s*\(\s*)?"
_SCHEME = r"(?:(?:bearer|basic|token|apikey|key)\s+)?"
_QUOTED = (
    rf"[NE]?''(?![\s,;)]){_SCHEME}(?P<doubled>[^'\n]+)''|[NE]?'{_SCHEME}(?P<single>(?:[^'\n]|'')+)'"
    rf'|\\?"{_SCHEME}(?P<double>[^"\n]+?)\\?"'
)
_NAME = r"(?<![\w-])(?P<name>[\w-]{2,80})"
_GIVEN = re.compile(
    rf"""{_NAME}(?=(?P<sign>\\?['"\]]{{0,3}}(?:{_TYPE})?\s*(?::=|=>|=|:)\s*{_CONVERSION}|\s+)(?:{_QUOTED}))""",
    re.IGNORECASE,
)
_PAIRED = re.compile(
    # As in jsonb_build_object('apikey', 'x'), and APEX's `.name := 'apikey'; ... .value := 'x'`
    rf"""{_NAME}(?=(?P<sign>['"]{{1,2}}\s*(?:,(?:\s*\w{{0,20}}value\w{{0,3}}\s*=>)?|value\b|;[\w.()\s]{{1,80}}\.value\s*:=)\s*)(?:{_QUOTED}))""",
    re.IGNORECASE,
)
_BARE = re.compile(
    # Connection strings; URLs; options and variables; headers; XML. Each looks ahead, as a value may hold another.
    r"""(?<=;)\s*(?P<in_list>\w{2,40})(?=\s*=\s*(?!N'|[@{])(?P<to_semicolon>[^\s;'"][^;'"\n]*)(?:[;'"]|\Z))"""
    r"""|(?<=[?&])(?P<in_url>[\w-]{2,80})(?==(?P<to_ampersand>[^\s&;'"]{1,2000}))"""
    rf"""|{_NAME}(?==\{{(?P<braced>[^}}\n]+)\}}|=(?![NE]'|[@:{{>])(?P<bare>[^\s;'"]{{1,2000}}))"""
    rf"""|(?<=['"])(?P<header>[\w-]{{2,80}})(?=:\s*{_SCHEME}(?P<to_quote>[^\s'"\\]+)\\?['"])"""
    r"""|(?<=[<:"])(?P<element>[\w-]{2,80})(?=(?:"|\s[^<>]{0,200})?>(?P<content>[^<>'\s]+)</)""",
    re.IGNORECASE,
)
_AFTER_SCHEME = re.compile(r"\b(?:Bearer|Basic)\s+(?P<found>[\w~.+/-]{8,}=*)")
_AFTER_KEY = re.compile(r"""\\?['"]{1,2}\s*(?::(?!:)|=>|value\b)""", re.IGNORECASE)

_NO_VALUE = re.compile(
    r"null|none|true|false|default|n/a|(?:bearer|basic)?\s*|x{3,}|\W{3,}|(?-i:[YN01])|your[_-]\w+|\W?(?:redacted|removed|deleted)\W?"
    r"|anonymi[sz]ed|expired|revoked|invalid|disabled|locked|!"
    # What a shell, Agent or format() fills in later
    r"|\$(?:[({].*|\d|env:\w+)|%\w+%|%(?:\d+\$)?[sLI]|%\d!?|\{\d*\}"
    # Between the quotes is code that joins strings.
    r"|'*\s*(?:\+|\|\|).*(?:\+|\|\|)\s*N?'*|'.*(?:\+|\|\|)\s*|\s*(?:,|\+|\|\|)\s*(?:[\w.]+\()*N?"
    # A prefix, such as `old_`
    r"|(?-i:[a-z]{1,4})_+",
    re.IGNORECASE,
)
_KEYWORD = re.compile(r"(?:passw(?:or)?d|pwd|secret|^-.*(?:key|token))$", re.IGNORECASE)
_VARIABLE = re.compile(r"\$[A-Za-z_]{2,}")
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z]{1,12}(?:_[a-z]{1,12}| \w{1,12})*|[A-Z]{1,12}(?:_[A-Z]{1,12})*|\d{1,5}")
_QUERY = re.compile(r"\b(?:update|select|where|merge)\s", re.IGNORECASE)
_COLUMN_PLACE = re.compile(r"(?:\b(?:set|where|and|or|on|select|when)\s+|[,(]\s*)(?:@|[\w\[\]]+\.)?\[?$", re.IGNORECASE)
_EXPRESSION = re.compile(r"[A-Za-z_\[(][\w.\[\]]*(?:[(),].*)?|\d{1,5}[,)]*")


def is_password_name(name: str) -> bool:
    """`token_type` is about a secret, and holds none."""
    words = _words(name)
    return bool(_PASSWORD.search(words) or _TOKEN.search(words)) and not _ABOUT_ONE.search(words)


def is_value(text: str) -> bool:
    """False for what only stands in the place of a secret."""
    return not _NO_VALUE.fullmatch(text)


def named_secrets(text: str) -> Iterator[Span]:
    first_query = query.start() if (query := _QUERY.search(text)) else len(text)

    values: list[Span] = []
    for pattern in (_GIVEN, _PAIRED, _BARE):
        for match in pattern.finditer(text):
            name, value = (group for group, found in match.groupdict().items() if found and group != "sign")
            # A pair's value names nothing, whatever words it holds, and the next pair's key is no value.
            if pattern is _PAIRED and (
                _AFTER_KEY.match(text, match.end(value)) or any(start <= match.start() < end for start, end in values)
            ):
                continue
            if _is_secret(match, match[name], value, in_query=first_query < match.start()):
                values.append(match.span(value))
    yield from values
    for match in _AFTER_SCHEME.finditer(text):
        if not _PLAIN_WORDS.fullmatch(match["found"].rstrip(".")):
            yield match.span("found")


def _is_secret(match: re.Match[str], name: str, group: str, *, in_query: bool) -> bool:
    text, value, sign = match.string, match[group], match.groupdict().get("sign") or "="
    if not is_password_name(name) and not _SECRET_HEADER.fullmatch(name):
        return _is_hinted(_words(name), value, in_url=group == "to_ampersand")
    # A password may begin with a dollar too, but a script sets its variables or takes them from the environment.
    is_variable = _VARIABLE.fullmatch(value) and (value.isupper() or text.find(value) < match.start())
    if is_variable or not is_value(value):
        return False
    place = _COLUMN_PLACE.search(text, max(match.start() - 60, 0), match.start()) if in_query else None
    if group == "bare":
        return not (place and _EXPRESSION.fullmatch(value)) and name != "OLDPWD"
    if sign.isspace():
        # `ALTER ROLE a PASSWORD 'x'`, but neither an alias nor the quote that closes a string
        return bool(_KEYWORD.search(name)) and not place and value == value.strip()
    # A list of columns looks like pairs, a sentence like a header, and a column's state like a token.
    if match.re is _PAIRED or group == "to_quote":
        is_doubtful = not _HEADER.fullmatch(name)
    else:
        is_column = place and "@" not in place[0] and sign.strip("] ") == "="
        is_doubtful = bool(is_column) and not _PASSWORD.search(_words(name))
    return not (is_doubtful and _PLAIN_WORDS.fullmatch(value))


def _is_hinted(words: str, value: str, *, in_url: bool) -> bool:
    """The less a name says, the more its value has to look like a key."""
    if not (_HINT.search(words) or _FAINT_HINT.search(words)):
        return False
    says_more = (in_url or _HINT.search(words)) and not _ABOUT_ONE.search(words)
    return looks_like_key(value) or bool(says_more and _NO_WORD.search(value) and is_value(value))


def _words(name: str) -> str:
    return " ".join(filter(str.isalpha, PIECE.findall(name))).lower()
