"""Proxies: the Windows accounts that steps other than T-SQL run as, each with its credential."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from ..core.errors import DbJobsError, Refused
from ..core.mark import stack_digest
from ..core.odbc import Row, having
from ..core.platform import Definition, Expected, Found
from ..core.specs import Name, OneOrMore, Spec, Text
from .batch import Argument, Batch, Composed, Lookup
from .client import Client
from .limits import DESCRIPTION_LENGTH, MAX_INT, NAME_LENGTH, check_length, length_of
from .literals import quoted
from .named_kind import ByName, NamedKind, Rows, changed
from .specs import TSQL, Subsystem, spell_subsystem
from .steps import spelled_like

_PRINCIPALS = {"logins": "login_name", "server_roles": "fixed_server_role", "msdb_roles": "msdb_role"}
"""With the parameter that grants to each, in the order of msdb's flags."""
_CHANGED = "CONVERT(varchar(23), c.modify_date, 126) AS credential_changed, p.credential_id"
_WITH_CREDENTIAL = "msdb.dbo.sysproxies AS p LEFT JOIN sys.credentials AS c ON c.credential_id = p.credential_id"
# The end of the description tells which stack made the credential, should that never reach the stack's state.
_TAG = re.compile(r" ?\[dbjobs ([0-9a-f]{4}) made credential (\d+)\]\Z")
_TAG_ROOM = len(f" [dbjobs 0000 made credential {MAX_INT}]")


class Proxy(Spec):
    """A Windows account that steps other than T-SQL can run as."""

    identity: Name | None = None
    """The account, with its domain. With `password`, it makes the credential part of the proxy."""
    password: Text | None = None
    """The account's password. It is never read back."""
    credential: Name | None = None
    """The credential's name; by default the proxy's. Without `identity`, one that exists and is left as it is."""
    subsystems: Annotated[OneOrMore[Subsystem], Field(min_length=1)]
    """The kinds of step that may use it."""
    logins: OneOrMore[Name] = Field(default_factory=list)
    """Logins whose jobs may use it. A sysadmin's always may."""
    server_roles: OneOrMore[Name] = Field(default_factory=list)
    """Server roles whose members' jobs may use it."""
    msdb_roles: OneOrMore[Name] = Field(default_factory=list)
    """Roles in msdb whose members' jobs may use it."""
    description: Annotated[Text, AfterValidator(str.strip)] = ""
    """What the proxy is for."""
    enabled: bool = True
    """Steps that use a disabled proxy fail."""

    used_by_name: ClassVar[bool] = True


class ProxyDefinition(Definition):
    enabled: bool
    description: str = ""
    credential: str
    identity: str | None = None
    password: str | None = None
    subsystems: list[str]
    logins: list[str] = Field(default_factory=list)
    server_roles: list[str] = Field(default_factory=list)
    msdb_roles: list[str] = Field(default_factory=list)


class ProxyKind(NamedKind[ProxyDefinition]):
    definition = ProxyDefinition
    secret_fields = ("password",)
    missing_on = ("managedInstance",)
    name_parameter = "proxy_name"
    query = f"""SELECT p.proxy_id AS id, p.name, p.enabled, p.description, c.name AS credential, c.credential_identity,
  {_CHANGED} FROM {_WITH_CREDENTIAL};
SELECT name AS known_credential, credential_id FROM sys.credentials;
SELECT g.proxy_id AS part_of, s.subsystem FROM msdb.dbo.sysproxysubsystem AS g
JOIN msdb.dbo.syssubsystems AS s ON s.subsystem_id = g.subsystem_id;
SELECT g.proxy_id AS part_of, g.flags, CASE g.flags WHEN 2 THEN r.name ELSE SUSER_SNAME(g.sid) END AS principal,
  CASE g.flags WHEN 2 THEN 0 ELSE IS_SRVROLEMEMBER('sysadmin', SUSER_SNAME(g.sid)) END AS is_sysadmin
FROM msdb.dbo.sysproxylogin AS g LEFT JOIN msdb.sys.database_principals AS r ON r.sid = g.sid;"""
    id_query = f"SELECT p.proxy_id AS id, {_CHANGED} FROM {_WITH_CREDENTIAL} WHERE p.name = ?;"
    in_use = "EXISTS (SELECT 1 FROM msdb.dbo.sysjobsteps WHERE proxy_id = {id})"

    def _define(self, spec: Proxy) -> ProxyDefinition:
        for key in ("name", "credential"):
            check_length(getattr(spec, key), NAME_LENGTH, key)
        check_length(spec.description, DESCRIPTION_LENGTH, "description")
        if bool(spec.identity) != bool(spec.password) or not (spec.identity or spec.credential):
            raise Refused("give `identity` and `password`, or else only the name of an existing `credential`")
        if TSQL in spec.subsystems:
            raise Refused("a T-SQL step cannot have a proxy; give the step a `databaseUser`", "subsystems")
        lists = {key: _ordered(getattr(spec, key)) for key in ("subsystems", *_PRINCIPALS)}
        credential = spec.credential or spec.server_name
        return ProxyDefinition(**spec.model_dump(exclude={"adopt"}) | lists | {"credential": credential})

    def observe(self, found: Found[Rows], expected: Expected[ProxyDefinition]) -> ProxyDefinition:
        row, want = found.native.own, expected.definition
        # All that the server tells of a password is when its credential was last changed.
        untouched = row["credential_changed"] == expected.tracked.memo.get("changed", "")
        is_being_created_again = not expected.tracked.ids and _tagged_credential(row, expected.stack)
        principals: dict[str, Any] = {key: _granted(found.native, key, want) for key in _PRINCIPALS}
        return ProxyDefinition(
            name=found.name,
            enabled=bool(row["enabled"]),
            description=_own_words(row),
            credential=spelled_like(want.credential, row["credential"]) or "(missing)",
            identity=want.identity and spelled_like(want.identity, row["credential_identity"]),
            password=want.password if untouched or is_being_created_again else None,
            subsystems=_subsystems(found.native),
            **principals,
        )

    def _write(
        self, batch: Batch, catalog: ByName[Rows], existing: Rows | None, desired: Expected[ProxyDefinition]
    ) -> None:
        proxy, description = desired.definition, _description(catalog, desired)
        if existing and _own_words(existing.own) and not description:
            raise DbJobsError("msdb cannot clear a proxy's description; give it a `description`")
        if proxy.identity and proxy.password:
            _write_credential(batch, catalog, desired, proxy.identity, proxy.password)
        batch.doing("its settings")
        wanted: dict[str, Argument] = {"enabled": proxy.enabled, "description": description}
        settings = changed(wanted, existing.own if existing else None)
        # Naming the credential again has msdb look up its account, which may be a new one.
        if proxy.identity or not existing or self._present(existing, desired).credential != proxy.credential:
            settings["credential_name"] = proxy.credential
        if settings:
            batch.call("sp_update_proxy" if existing else "sp_add_proxy", proxy_name=proxy.name, **settings)
        _write_grants(batch, existing or Rows({}, []), proxy)
        if desired.tracked.memo.get("made") not in (None, _credential_id(catalog, proxy.credential)):
            self._clean_up(batch, desired)

    def _after_commit(self, client: Client, existing: Rows, desired: Expected[ProxyDefinition]) -> None:
        """Revoking tries to impersonate the grantee. That fails for a role or a group, and would doom a transaction."""
        proxy, batch = desired.definition, Batch(atomic=False)
        lost = [
            name for key in _PRINCIPALS for name in _granted(existing, key, proxy) if name not in getattr(proxy, key)
        ]
        for name in _ordered(lost):
            batch.doing(f"revoking it from '{name}'")
            batch.call("sp_revoke_login_from_proxy", proxy_name=proxy.name, name=name)
            # One call revokes a login and a role of the same name alike.
            for key, parameter in _PRINCIPALS.items():
                if name.casefold() in map(str.casefold, getattr(proxy, key)):
                    batch.call("sp_grant_login_to_proxy", proxy_name=proxy.name, **{parameter: name})
        if lost:
            client.run(batch)

    def _memo(self, catalog: ByName[Rows], desired: Expected[ProxyDefinition], written: Row) -> dict[str, Any]:
        made = written["credential_id"] if _makes_credential(catalog, desired) else None
        return {"changed": written["credential_changed"]} | ({"made": made} if made else {})

    def _clean_up(self, batch: Batch, last: Expected[ProxyDefinition]) -> None:
        """Drops the credential only if we made it, as others may serve more than proxies."""
        if made := int(last.tracked.memo.get("made", 0)):
            batch.add(
                "SET @text = (SELECT N'DROP CREDENTIAL ' + QUOTENAME(name) FROM sys.credentials"
                f" WHERE credential_id = {made}"
                " AND credential_id NOT IN (SELECT credential_id FROM msdb.dbo.sysproxies));"
                "\nIF @text IS NOT NULL EXEC master.sys.sp_executesql @text;"
            )


def _ordered(names: list[str]) -> list[str]:
    return sorted({name.casefold(): name for name in names}.values(), key=str.casefold)


def _subsystems(rows: Rows) -> list[str]:
    return _ordered([spell_subsystem(part["subsystem"]) for part in having("subsystem", rows.parts)])


def _granted(rows: Rows, key: str, proxy: ProxyDefinition) -> list[str]:
    """Spelled as `proxy` has them. A grant to a dropped login or to a sysadmin means nothing, and cannot be revoked."""
    flags, spellings = list(_PRINCIPALS).index(key), {name.casefold(): name for name in getattr(proxy, key)}
    grants = [part for part in having("flags", rows.parts) if part["flags"] == flags and part["principal"]]
    names = [
        spellings.get(part["principal"].casefold(), None if part["is_sysadmin"] else part["principal"])
        for part in grants
    ]
    return _ordered([name for name in names if name])


def _credential_id(catalog: ByName[Rows], name: str) -> int | None:
    fold, rows = catalog.facts.fold, having("known_credential", catalog.rows)
    return next((row["credential_id"] for row in rows if fold(row["known_credential"]) == fold(name)), None)


def _own_row(catalog: ByName[Rows], desired: Expected[ProxyDefinition]) -> Row | None:
    name = desired.definition.name
    found = (desired.tracked.ids and catalog.by_id(desired.tracked, name)) or catalog.by_name(name)
    return found.native.own if found else None


def _own_words(row: Row) -> str:
    return _TAG.sub("", row["description"] or "")


def _tagged_credential(row: Row | None, stack: str) -> int | None:
    """The proxy's credential, if its description says that this stack made it."""
    tag = _TAG.search(row["description"] or "") if row else None
    return int(tag[2]) if row and tag and tag.groups() == (stack_digest(stack), str(row["credential_id"])) else None


def _makes_credential(catalog: ByName[Rows], desired: Expected[ProxyDefinition]) -> bool:
    made = desired.tracked.memo.get("made"), _tagged_credential(_own_row(catalog, desired), desired.stack)
    return _credential_id(catalog, desired.definition.credential) in (None, *made)


def _description(catalog: ByName[Rows], desired: Expected[ProxyDefinition]) -> str | Composed | None:
    proxy = desired.definition
    has_room = length_of(proxy.description) + _TAG_ROOM <= DESCRIPTION_LENGTH
    if not (proxy.identity and desired.stack and has_room and _makes_credential(catalog, desired)):
        return proxy.description or None
    start = f"{proxy.description} [dbjobs {stack_digest(desired.stack)} made credential ".lstrip()
    number = "(SELECT CONVERT(nvarchar(10), credential_id) FROM sys.credentials WHERE name = ?)"
    return Composed((start, Lookup(number, (proxy.credential,)), "]"))


def _write_credential(
    batch: Batch, catalog: ByName[Rows], desired: Expected[ProxyDefinition], identity: str, password: str
) -> None:
    proxy = desired.definition
    if "\n" in password or "\r" in password:
        raise DbJobsError("its password holds a line break; store the secret without one")
    credential = _credential_id(catalog, proxy.credential)
    own = _own_row(catalog, desired)
    if credential not in (None, desired.tracked.memo.get("made"), own and own["credential_id"]):
        raise DbJobsError(
            f"a credential called '{proxy.credential}' already exists, and is not this proxy's. Choose another "
            "`credential`, or leave out `identity` and `password` to use it as it is."
        )
    batch.doing(f"the credential '{proxy.credential}'")
    # This statement takes no variables.
    statement = f"{'ALTER' if credential else 'CREATE'} CREDENTIAL [{proxy.credential.replace(']', ']]')}]"
    batch.add("SET @text = ?;", f"{statement} WITH IDENTITY = {quoted(identity)}, SECRET = {quoted(password)}")
    batch.add("EXEC master.sys.sp_executesql @text;")


def _write_grants(batch: Batch, existing: Rows, proxy: ProxyDefinition) -> None:
    had = _subsystems(existing)
    for subsystem in sorted(set(had).symmetric_difference(proxy.subsystems), key=lambda name: (name in had, name)):
        batch.doing(f"the subsystem {subsystem}")
        procedure = "sp_revoke_proxy_from_subsystem" if subsystem in had else "sp_grant_proxy_to_subsystem"
        batch.call(procedure, proxy_name=proxy.name, subsystem_name=subsystem)
    for key, parameter in _PRINCIPALS.items():
        for name in sorted(set(getattr(proxy, key)) - set(_granted(existing, key, proxy))):
            batch.doing(f"granting it to '{name}'")
            if key == "logins":
                # msdb would report success and store nothing.
                advice = "A sysadmin may use every proxy; leave this login out."
                batch.add(f"IF IS_SRVROLEMEMBER('sysadmin', ?) = 1 THROW 50000, N'{advice}', 1;", name)
            batch.call("sp_grant_login_to_proxy", proxy_name=proxy.name, **{parameter: name})
