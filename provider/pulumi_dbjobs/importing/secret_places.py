"""Finds passwords by where they stand: in a known tool's command line, a known procedure's arguments, or a URL."""

import re
from collections.abc import Iterator

from ..core.masking import Span
from .secret_names import is_value

_WORD = r"(?:passw(?:or)?d|pwd|secret|api[_-]?key|token|passphrase)"
_NAMED = rf"(?:{_WORD}|(?<![a-z])(?:pass|pw)(?![a-z]))"
_SSIS_VALUE = r""";(?:"\\"(?P<quoted>[^\n]+?)\\""|(?P<found>[^\s"]+))"""
_ARGUMENT = r"""(?:"(?P<quoted>[^"\n]+)"|'(?P<single>[^'\n]+)'|(?P<found>[^\s"'$@/*-][^\s"']*))"""
_STRING = r"""(?:N?'(?P<found>(?:[^'\n]|'')+)'|"(?P<quoted>[^"\n]+)"|(?P<bare>[a-z]+\d[a-z\d]*)\b)"""
_ANY_ARGUMENT = r"(?:'[^'\n]*'|\([^()\n]*\)|[^,;'()\n]){1,200}"
_IN_LINE = r"\b[^\n]{0,2000}?\s"

_OPTIONS = {
    "sqlcmd|osql|isql|bcp|defncopy|schtasks": r"[-/]P(?!assword)\s*",
    "mysql|mysqldump|mysqladmin|7za?|rar": "-p",
    r"sshpass|psexec|az login|(?<=\s-)u(?:ser)?": r"-p\s+(?!\d{2,5}\b)",
    "zip|unzip": r"-P\s+",
    "redis-cli": r"-a\s+",
    "openssl": r"-pass(?:in|out)?\s+pass:",
}
"""The option that takes a password, by tool."""
_POSITIONS = {
    1: r"sp_password|(?:en|de)cryptbypassphrase|crypt",
    2: r"sp_password|sp_addlogin|sp_setapprole|hmac|set_wallet|networkcredential|pgp_sym_(?:en|de)crypt\w*",
    3: r"set_authentication|simple_bind_s|utl_smtp\.auth|create_credential",
    4: r"sp_addexternlogin|sp_change_users_login|ftp\.login",
    5: r"sp_addlinkedsrvlogin",
}
"""Procedures that take a password at that position."""
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        *(rf"\b(?:{tools}){_IN_LINE}(?-i:{option}){_ARGUMENT}" for tools, option in _OPTIONS.items()),
        *(rf"\b(?:{names})[\s(]+(?:{_ANY_ARGUMENT},\s*){{{at - 1}}}{_STRING}" for at, names in _POSITIONS.items()),
        rf"(?:\s--?[\w-]{{0,40}}{_WORD}|\s--?(?:pw|pass)|\s/decrypt|\bConvertTo-SecureString(?:\s+-String)?)\s+{_ARGUMENT}",
        rf"\s[/-]\w{{0,40}}?{_NAMED}:{_ARGUMENT}",
        rf"""\b(?:curl|lftp){_IN_LINE}(?:-u|--user)\s*["']?[^\s:,]+[:,](?P<found>[^\s"']+)""",
        rf"\bnet\s+use{_IN_LINE}\\\\\S+\s+(?:/u\w*:\S+\s+)?{_ARGUMENT}",
        r"""\b(?:sql|sqlplus|sqlldr|(?:exp|imp)(?:dp)?|dgmgrl|conn|connect|target|catalog|auxiliary)\s+"""
        r"""(?:-\w+\s+|target\s+|userid=)*["']?\w+/"""
        r"""(?:"(?P<quoted>[^"\n$][^"\n]*)"|(?P<found>[^\s@;$"'][^\s@;"']*))""",
        # An SSIS parameter as SSMS writes it. One with a type in brackets is a number or a switch.
        rf"""(?:{_NAMED}[^"\n(;]{{0,200}}\\""|/(?:Par|Set)\w*\s+[^\s;]*{_NAMED}[^\s(;]*){_SSIS_VALUE}""",
        r"\bopenrowset\s*\([^)]*';\s*N?'[^']*';\s*N?'(?P<found>(?:[^'\n]|'')+)'",
        r"""\bidentified\s+by\s+(?:(?:values\s+)?'{1,2}(?P<single>[^'\s|][^']*)|"(?P<quoted>[^"\n]+)"|(?P<found>[\w$#]+))""",
        r"\b(?:with|modify)\s+passw(?:or)?d\s+(?P<found>\w+)(?![\w'])",
        r"\bpassword\s*=\s*(?P<found>0x[0-9a-f]+)",
        r"""(?:://[^\s:/@]+|(?<=['"])(?!mailto|smtp)\w+):(?P<found>[^\s/@]+)@""",
        r"""(?<![^\s(=])(?:'(?P<single>[^'\n]{1,200})'|"(?P<quoted>[^"\n$]{1,200})")\s*\|\s*ConvertTo-SecureString""",
    )
]


def placed_secrets(text: str) -> Iterator[Span]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if match.lastgroup and is_value(match[match.lastgroup]):
                yield match.span(match.lastgroup)
