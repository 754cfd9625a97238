"""Logins, and the roles that they have on the server and in msdb."""

from dataclasses import dataclass

from .tsql.errors import SqlError

USER_ROLE, READER_ROLE, OPERATOR_ROLE = "SQLAgentUserRole", "SQLAgentReaderRole", "SQLAgentOperatorRole"
DATA_READER = "db_datareader"
ENUM_JOBS, IS_STARTING, NOTIFY = AGENT_XPS = ("xp_sqlagent_enum_jobs", "xp_sqlagent_is_starting", "xp_sqlagent_notify")
"""Given like a role, as the right to execute it. Only Managed Instance asks for these."""
# Each role that a login can be given, with the roles that it includes.
GRANTABLE_ROLES = {
    "sysadmin": (),
    DATA_READER: (),
    "VIEW SERVER STATE": (),
    **dict.fromkeys(AGENT_XPS, ()),
    USER_ROLE: (),
    READER_ROLE: (USER_ROLE,),
    OPERATOR_ROLE: (USER_ROLE, READER_ROLE),
}
SERVER_ROLES = (
    *("public", "sysadmin", "serveradmin", "securityadmin", "processadmin"),
    *("setupadmin", "bulkadmin", "diskadmin", "dbcreator"),
)


@dataclass
class Login:
    name: str
    password: str | None
    sid: bytes
    roles: set
    proxies: tuple = ()

    def __post_init__(self):
        if unknown := set(self.roles) - set(GRANTABLE_ROLES):
            raise ValueError(f"Unknown roles {sorted(unknown)}; choose from {list(GRANTABLE_ROLES)}")
        self.roles = {"public", *self.roles, *(included for role in self.roles for included in GRANTABLE_ROLES[role])}

    @property
    def is_sysadmin(self):
        return "sysadmin" in self.roles

    def acts_as(self, role):
        return self.is_sysadmin or role in self.roles

    def require_xp(self, name):
        if not self.acts_as(name):
            target = f"the object '{name}', database 'mssqlsystemresource', schema 'sys'"
            raise SqlError(229, f"The EXECUTE permission was denied on {target}.", severity=14, state=5)

    def require(self, permission, object_name, role):
        if not (self.acts_as(role) or (permission == "SELECT" and DATA_READER in self.roles)):
            target = f"the object '{object_name}', database 'msdb', schema 'dbo'"
            raise SqlError(229, f"The {permission} permission was denied on {target}.", severity=14, state=5)

    def has_server_role(self, role):
        return int(role.lower() in self.roles) if role.lower() in SERVER_ROLES else None

    def is_member(self, role, database, collation):
        """NULL for a role that the database lacks. A sysadmin is dbo everywhere, and dbo is in no Agent role."""
        known = ["public", "db_owner", DATA_READER]
        if database == "msdb":
            known += [USER_ROLE, READER_ROLE, OPERATOR_ROLE]
        held = {"public", "db_owner"} if self.is_sysadmin else self.roles if database == "msdb" else {"public"}
        return next((int(name in held) for name in known if collation.same(name, role)), None)
