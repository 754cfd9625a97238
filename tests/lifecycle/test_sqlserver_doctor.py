"""What `dbjobs doctor` knows of hosted SQL Servers, and of steps that Agent cannot start."""

import pytest

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.sqlserver.tokens import token_faults
from tests.simulators.sqlserver.logins import AGENT_XPS
from tests.support.agent_estate import own_server, sign_in_as


def test_managed_instance_takes_three_more_grants(files):
    with own_server(files, hosting="managedInstance") as stack:
        sign_in_as(stack, "dba", "SQLAgentUserRole", AGENT_XPS[0])
        assert "EXECUTE on xp_sqlagent_is_starting, xp_sqlagent_notify" in stack.declare({}).dbjobs("doctor", status=2)
        with pytest.raises(DbJobsError, match="a user in master with EXECUTE on xp_sqlagent_enum_jobs"):
            stack.declare({"load": {}}).up()
        sign_in_as(stack, "dba", "SQLAgentUserRole", *AGENT_XPS)
        assert stack.up() == {"load": "create"}
        assert "may manage its own jobs" in stack.dbjobs("doctor")

        sign_in_as(stack, "dba", "sysadmin")
        with pytest.raises(DbJobsError, match="Give reporter a user in master"):
            stack.declare({"load": {"owner": "reporter", "primaryOnly": "Warehouse"}}).up()


def test_what_rds_does_not_copy_to_its_standby(files):
    with own_server(files, hosting="rds") as stack:
        stack.declare({"plain": {}, "kept": {"category": "Database Maintenance"}}).up()
        assert "rds_set_system_database_sync_objects" in stack.dbjobs("doctor")
        stack.backend.server.copy_jobs_to_standby()
        assert "RDS copies the jobs" in stack.dbjobs("doctor")
        stack.declare({"plain": {}, "lost": {"category": "Loads"}}).up()
        assert "a failover loses 'lost':" in stack.dbjobs("doctor", status=2)


def test_a_step_that_agent_cannot_start_is_named(files):
    with own_server(files) as stack:
        step = {"name": "stamp", "subsystem": "PowerShell", "command": 'cd D:\ndir "$(Get-Date)"'}
        stack.declare({"load": {"steps": [step]}})
        (warning,) = stack.dbjobs("validate", "--json")["warnings"]
        assert "steps[1]: line 2 has a $(...)" in warning["message"]
        assert "1 job, 1 warning" in stack.dbjobs("validate")
        stack.up()
        assert "may not run: steps[1]: line 2 has a $(...)" in stack.messages
        assert "the job 'load', step 1: line 2 has a $(...)" in stack.dbjobs("doctor", status=2)


@pytest.mark.parametrize(
    ("text", "hosting", "fault"),
    [
        ("PRINT '$(ESCAPE_SQUOTE(A-MSG)) $(ESCAPE_NONE(WMI(Name))) $x ${y} $ (z)'", None, None),
        ("PRINT '$(ESCAPE_SQUOTE(JOBNAME))'", "rds", "Amazon RDS has none"),
        ("PRINT '$(DATE)'", None, "no macro"),
        ("PRINT '$(ESCAPE_SQUOTE(date))'", None, "none of Agent's tokens"),
        ("PRINT '$(ESCAPE_SQUOTE(DATE))' -- $(Database)", None, "none of Agent's tokens"),
    ],
)
def test_which_tokens_agent_can_start(text, hosting, fault):
    assert [fault in each for each in token_faults(text, hosting)] == ([True] if fault else [])
