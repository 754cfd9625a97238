"""Spells entries as job files, with long commands in files of their own and passwords as secrets."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ..core.data import leaves
from ..core.yaml_text import as_yaml
from ..stackfiles.entries import JOBS
from ..stackfiles.variables import SECRET_KEYS, escape
from .passwords import WithPasswords, passwords_in, split_passwords

LONG_LINES, LONG_CHARACTERS = 5, 300

_SCRIPT_KEYS = ("sql", "command")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


@dataclass
class Written:
    files: dict[Path, str] = field(default_factory=dict)
    """The job file first. Relative to the system's folder."""
    secrets: dict[str, str] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("x", encoding="utf-8", newline="") as file:
                file.write(text)


class Writer:
    """Picks names that no file in the folder and no secret of the stack has yet, in any case."""

    def __init__(self, folder: Path, secrets: Mapping[str, str]) -> None:
        self._paths = _Names(file.relative_to(folder).as_posix() for file in folder.rglob("*"))
        self._secret_names = _Names(secrets)
        self._stacks_own = {value: name for name, value in secrets.items()}
        self._secret_for: dict[str, str] = {}
        self._passwords = set(self._stacks_own)

    def learn_passwords(self, values: dict[str, Any]) -> None:
        """Another entry may hold one of them where no pattern would know it."""
        for text in _secret_holders_in(values):
            self._passwords |= passwords_in(text, _found_in(text))

    def write(self, section: str, key: str, values: dict[str, Any], comments: Collection[str] = ()) -> Written:
        file = self._free_path(f"{'' if section == JOBS else section + '/'}{slug(key)}", ".yaml")
        written = Written({file: ""})
        scripts = [text for text in leaves(_scripts_in(values)) if "\n" in text]
        # SSMS saves CRLF. Saying so once keeps the commands readable and yet exactly as they are.
        crlf = bool(scripts) and not any("\n" in text.replace("\r\n", "") for text in scripts)
        spelled = self._spell(values, file, written, crlf=crlf)
        heading = "".join(f"# {_one_line(comment)}\n" for comment in comments)
        written.files[file] = heading + as_yaml({section: {key: spelled | ({"lineEndings": "crlf"} if crlf else {})}})
        return written

    def _spell(self, value: Any, file: Path, written: Written, *, crlf: bool) -> Any:
        if isinstance(value, list):
            return [self._spell(item, file, written, crlf=crlf) for item in value]
        if isinstance(value, WithPasswords):
            return self._with_secrets(value, _found_in(value), file, written)
        if not isinstance(value, dict):
            return escape(value) if isinstance(value, str) else value
        spelled = {}
        for key, item in value.items():
            if key not in SECRET_KEYS or not isinstance(item, str):
                spelled[key] = self._spell(item, file, written, crlf=crlf)
                continue
            # The secrets first: a private key has line breaks of its own, and goes back in as it is.
            text = self._with_secrets(item, _found_in(item), file, written)
            text = text.replace("\r\n", "\n") if crlf else text
            is_long = text.count("\n") >= LONG_LINES or len(text) > LONG_CHARACTERS
            if is_long and "\r" not in text and not text.startswith("\ufeff"):
                step = f".{slug(value['name'])}" if "name" in value and "adopt" not in value else ""
                script = self._free_path(f"sql/{file.stem}{step}", ".sql" if key == "sql" else ".txt")
                written.files[script] = text
                spelled["file"] = "../" * (len(file.parts) - 1) + script.as_posix()
            else:
                spelled[key] = text
        return spelled

    def _with_secrets(self, text: str, found: Collection[str], file: Path, written: Written) -> str:
        return split_passwords(
            text, lambda password: self._secret(file.stem, password, written), escape, self._passwords, found
        )

    def _secret(self, stem: str, password: str, written: Written) -> str:
        """Jobs that hold the same password share one secret, so that it is stored and rotated once."""
        if password in self._stacks_own:
            return f"${{secret.{self._stacks_own[password]}}}"
        if password not in self._secret_for:
            self._secret_for[password] = self._secret_names.unused(f"{stem}-password")
        name = self._secret_for[password]
        written.secrets[name] = password
        return f"${{secret.{name}}}"

    def _free_path(self, stem: str, suffix: str) -> Path:
        return Path(self._paths.unused(stem, suffix))


def _one_line(comment: str) -> str:
    """Without control characters, which YAML refuses even in a comment."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in comment).split())


def slug(name: str) -> str:
    """Safe as a file's name on any system."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    text = re.sub(r"[^a-z0-9_]+", "-", ascii_name.lower())[:60].strip("-") or "job"
    return f"{text}-job" if _RESERVED_ON_WINDOWS.fullmatch(text) else text


class _Names:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.lower() for name in taken}
        # Names in another script all have one slug, so each search goes on from where the last one ended.
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))

    def unused(self, stem: str, suffix: str = "") -> str:
        name = stem + suffix
        while name.lower() in self._taken:
            name = f"{stem}-{next(self._numbers[stem + suffix])}{suffix}"
        self._taken.add(name.lower())
        return name


def _found_in(text: str) -> Collection[str]:
    return text.passwords if isinstance(text, WithPasswords) else ()


def _secret_holders_in(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner_key, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _secret_holders_in(item, inner_key)
    elif isinstance(value, WithPasswords) or (isinstance(value, str) and key in SECRET_KEYS):
        yield value


def _scripts_in(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [_scripts_in(item) for item in value]
    if isinstance(value, dict):
        return [item if key in _SCRIPT_KEYS else _scripts_in(item) for key, item in value.items()]
    return []
