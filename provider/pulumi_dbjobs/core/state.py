"""One resource's properties in Pulumi's state. Their keys are a storage format."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from .compare import digest_of
from .data import map_leaves
from .mark import Holder
from .masking import MASK
from .platform import Expected, Fields, Kind, Tracked
from .switches import is_off, without_switches

SERVER_KEY = "dbjobs:server"
"""The one input of a server's provider resource."""

_RESERVED = ("address", "managedBy", "dbjobs", "links", "secrets", "tracked", "__provider")


class Seen(NamedTuple):
    """What a refresh that found drift noted, beyond the fields."""

    written: str = ""
    """From the mark."""
    withheld: str = ""
    """Stands for text that may hold a secret, and was not stored."""


_NOTHING_SEEN = Seen()


@dataclass(frozen=True)
class State:
    """Inputs are a state with nothing tracked yet; outputs add `tracked` and keep every other key.

    Pulumi encrypts an output only if the input of the same key was secret, so no text may move between keys.
    """

    kind: str
    address: str
    managed_by: str
    """The stack: in inputs the one that deploys, in outputs the one that the mark names."""
    identity: str
    fields: Fields
    adopt: bool | str = False
    ignored: tuple[str, ...] = ()
    links: dict[str, Any] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    """The secret values within `fields`. A provider is not told which they are, and has to mask them."""
    in_python: str = ""
    """For what a program declares, the `digest` of that. The fields themselves are overwritten by a refresh."""
    paused: bool = False
    """It is disabled because its whole stack is."""
    imported: str = ""
    """The `fingerprint` that `dbjobs import` found on the server."""
    tracked: Tracked = field(default_factory=lambda: Tracked(token=""))
    seen: Seen = _NOTHING_SEEN

    @classmethod
    def load(cls, properties: dict[str, Any]) -> Self:
        settings, tracked = properties["dbjobs"], properties.get("tracked", {})
        secrets = properties.get("secrets")
        return cls(
            kind=settings["kind"],
            address=properties["address"],
            managed_by=properties["managedBy"],
            identity=settings["identity"],
            fields={key: value for key, value in properties.items() if key not in _RESERVED},
            adopt=settings.get("adopt", False),
            ignored=tuple(settings.get("ignored", ())),
            links=properties.get("links", {}),
            secrets=tuple(secrets) if isinstance(secrets, list) else (),
            in_python=settings.get("inPython", ""),
            paused=settings.get("paused", False),
            imported=settings.get("imported", ""),
            tracked=Tracked(tracked.get("token", ""), tuple(tracked.get("ids", ())), tracked.get("memo", {})),
            seen=Seen(tracked.get("written", ""), tracked.get("withheld", "")),
        )

    def inputs(self) -> dict[str, Any]:
        settings = {"kind": self.kind, "identity": self.identity, "adopt": self.adopt, "ignored": list(self.ignored)}
        optional = {"links": self.links, "secrets": list(self.secrets)}
        return {
            **self.fields,
            **_present(optional),
            "address": self.address,
            "managedBy": self.managed_by,
            "dbjobs": _present(
                settings | {"inPython": self.in_python, "paused": self.paused, "imported": self.imported}
            ),
        }

    def outputs(self) -> dict[str, Any]:
        tracked = {"token": self.tracked.token, "ids": list(self.tracked.ids), "memo": dict(self.tracked.memo)}
        return self.inputs() | {"tracked": _present(tracked | self.seen._asdict())}

    @property
    def name(self) -> str:
        return str(self.fields["name"])

    @property
    def adopted_id(self) -> str | None:
        return self.adopt.removeprefix("id:") if isinstance(self.adopt, str) and self.adopt.startswith("id:") else None

    @property
    def holder(self) -> Holder:
        return Holder(self.identity, self.tracked.token)

    @property
    def bookkeeping(self) -> tuple[Any, ...]:
        """Besides the fields, what only an update carries into the outputs or the mark."""
        return self.links, self.identity, self.ignored, self.secrets, self.adopt == self.managed_by

    def digest(self) -> str:
        return digest_of(self._without_secrets())

    def fingerprint(self, kind: Kind[Any, Any]) -> str:
        """Of what can be read back from a server. Its schedules' order and switches make no difference."""
        fields = without_switches(self._without_secrets()) | {"enabled": not is_off(self.fields)}
        if isinstance(entries := fields.get("schedule"), list):
            # What a shared schedule is called depends on the links of whoever looks.
            fields["schedule"] = sorted(
                "shared" if "shared" in entry else digest_of(kind.runs_of(entry)) for entry in entries
            )
        return digest_of(
            {key: value for key, value in fields.items() if key not in (*kind.secret_fields, *self.ignored)}
        )

    def _without_secrets(self) -> Fields:
        fields = {key: value for key, value in self.fields.items() if key not in self.ignored}
        secrets = sorted(filter(None, self.secrets), key=len, reverse=True)

        def masked(leaf: Any) -> Any:
            # Digests are stored, so this cannot follow what messages mask.
            for secret in secrets if isinstance(leaf, str) else ():
                leaf = leaf.replace(secret, MASK)
            return leaf

        return dict(map_leaves(fields, masked)) if secrets else fields

    def expected(self, kind: Kind[Any, Any]) -> Expected[Any]:
        return Expected(kind.definition.model_validate(self.fields), self.links, self.tracked, self.managed_by)

    def taking_ignored_from(self, other: Fields) -> Self:
        own = {key: value for key, value in self.fields.items() if key not in self.ignored}
        return replace(self, fields=own | {key: other[key] for key in self.ignored if key in other})


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
