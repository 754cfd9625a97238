"""What jobs see of the server beyond msdb: databases, availability groups and the SSIS catalog."""

import uuid

from .msdb.storage import Relation, Table, parse_columns

VIEW_SERVER_STATE = "VIEW SERVER STATE"
SYSTEM_VIEWS = {
    "databases": "name sysname, state_desc nvarchar(60), replica_id uniqueidentifier NULL",
    "availability_groups": "group_id uniqueidentifier, name sysname, is_contained bit",
    "availability_group_listeners": "group_id uniqueidentifier, listener_id nvarchar(36), dns_name nvarchar(63)",
    "availability_group_listener_ip_addresses": "listener_id nvarchar(36), ip_address nvarchar(48)",
}
SSIS_VIEWS = {
    "folders": "folder_id bigint, name sysname",
    "projects": "project_id bigint, folder_id bigint, name sysname",
    "environment_references": """reference_id bigint, project_id bigint, environment_folder_name sysname NULL,
        environment_name sysname""",
}
RDS_COPIES = "rds_fn_get_system_database_sync_objects()"


class Surroundings:
    def __init__(self, collation):
        def views(lists, granted_to):
            tables = [Table(name, parse_columns(text), (), collation, []) for name, text in lists.items()]
            return {table.name: Relation(table.name, table.columns, table, granted_to) for table in tables}

        self.system_views, self.ssis_views = views(SYSTEM_VIEWS, "public"), views(SSIS_VIEWS, None)
        self.rds_functions = views({RDS_COPIES: "object_class sysname"}, "public")
        self.databases = self._table("databases")

    @property
    def has_groups(self):
        return bool(self._table("availability_groups").find())

    def set_replica(self, database, primary, writable):
        row = self.databases.first(name=database)
        self.databases.update(row, replica_id=_new_id(), is_primary=primary, is_writable=primary and writable)
        if not self.has_groups:
            self._table("availability_groups").insert(group_id=_new_id(), name="AG", is_contained=False)

    def add_listener(self, name, address, contained):
        groups, listener_id = self._table("availability_groups"), _new_id()
        groups.update(group := groups.first(), is_contained=contained)
        listeners = self._table("availability_group_listeners")
        listeners.insert(group_id=group["group_id"], listener_id=listener_id, dns_name=name)
        self._table("availability_group_listener_ip_addresses").insert(listener_id=listener_id, ip_address=address)

    def is_primary_replica(self, login, database):
        row = self.databases.first(name=database)
        return row.get("is_primary") if row and login.acts_as(VIEW_SERVER_STATE) else None

    def updateability(self, database):
        row = self.databases.first(name=database)
        return row and ("READ_WRITE" if row.get("is_writable", True) else "READ_ONLY")

    def copy_jobs_to_standby(self):
        self.rds_functions[RDS_COPIES].table.insert(object_class="SQLAgentJob")

    def set_ssis_reference(self, reference_id, folder, project, environment, environment_folder):
        folders, projects, references = (self._table(name) for name in SSIS_VIEWS)
        parent = folders.first(name=folder) or folders.insert(folder_id=len(folders.find()), name=folder)
        key = {"folder_id": parent["folder_id"], "name": project}
        project_id = (projects.first(**key) or projects.insert(project_id=len(projects.find()), **key))["project_id"]
        key = {"project_id": project_id, "environment_name": environment}
        references.delete(
            [row for row in references.find(**key) if row["environment_folder_name"] == environment_folder]
        )
        references.insert(reference_id=reference_id, environment_folder_name=environment_folder, **key)

    def _table(self, name):
        return (self.system_views | self.ssis_views)[name].table


def _new_id():
    return str(uuid.uuid4()).upper()
