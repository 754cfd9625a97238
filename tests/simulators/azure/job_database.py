"""The job databases as T-SQL sees them: jobs.sp_purge_jobhistory, and nothing else of theirs.

Its arguments and return codes follow Microsoft's page on it, and the runs that it spares follow a published copy,
which goes by a run's end. The wording of its refusals is ours.
"""

from datetime import UTC

from tests.simulators.sqlserver.instance import Instance
from tests.simulators.sqlserver.tsql.errors import Reach, SqlError
from tests.simulators.sqlserver.tsql.procedures import procedure

USER = "<token-identified principal>"


class JobDatabases(Instance):
    def __init__(self, service, lock, log_text):
        super().__init__("managedInstance", 12, "UTC", False, log_text)
        self.service, self.lock = service, lock
        self.token = "simulator"
        """The one that has a user in the job databases."""
        self.may_purge = True
        self.add_login(USER, None, ())

    def agent_of(self, database):
        """One port stands for every logical server, so a name that two of them have finds nothing."""
        with self.lock:
            agents = [
                agent
                for server in self.service.servers.values()
                for agent in server.all("jobAgents")
                if self.collation.same(agent.properties["databaseId"].rpartition("/")[2], database)
            ]
        return agents[0] if len(agents) == 1 else None

    def find_relation(self, parts, current_database):
        raise SqlError(208, f"Invalid object name '{'.'.join(parts)}'.")

    def find_procedure(self, parts, current_database):
        if [part.lower() for part in parts] == ["jobs", sp_purge_jobhistory.name]:
            return current_database, sp_purge_jobhistory
        # Azure SQL Database has no msdb, and no call into another database.
        if parts[0].lower() == "msdb":
            raise SqlError(2812, f"Could not find stored procedure '{'.'.join(parts)}'.")
        return super().find_procedure(parts, current_database)


@procedure(
    "@job_name nvarchar(128) = NULL, @job_id uniqueidentifier = NULL, @oldest_date datetime2 = NULL",
    granted_to="public",
)
def sp_purge_jobhistory(session, args):
    databases = session.instance
    if not databases.may_purge:
        target = f"the object 'sp_purge_jobhistory', database '{session.database}', schema 'jobs'"
        raise SqlError(229, f"The EXECUTE permission was denied on {target}.", severity=14, state=5)
    if (args.job_name is None) == (args.job_id is None):
        raise SqlError(50000, "Give either @job_name or @job_id.", reach=Reach.NOTHING)
    with databases.lock:
        # Jobs have no id here, as the API shows none.
        job = args.job_name and databases.agent_of(session.database).find("jobs", args.job_name)
        if not job:
            raise SqlError(50000, f"Job '{args.job_name or args.job_id}' not found.", reach=Reach.NOTHING)
        for run in sorted(job.all("executions"), key=lambda run: run.hidden["began"])[:-1]:
            ended = run.hidden.get("ended")
            if ended and (args.oldest_date is None or ended < args.oldest_date.replace(tzinfo=UTC)):
                run.remove()
