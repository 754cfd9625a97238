"""What `dbjobs doctor` asks a PostgreSQL server."""

from collections.abc import Callable, Iterator

from ..core.errors import DbJobsError
from ..core.operations import Finding
from .catalog import NEVER_FIRES, Entries, Entry
from .client import GRANTS, Client, Statement
from .facts import READ_SETTINGS
from .month_end import misfires
from .sql_text import has_several, statements_in

_GARBLED = """DO $$ DECLARE job record; ids bigint[] := '{}'; BEGIN
  FOR job IN SELECT jobid, command, pg_encoding_to_char(encoding) AS encoding
    FROM cron.job JOIN pg_database ON datname = database LOOP
    BEGIN PERFORM convert_to(job.command, job.encoding);
    EXCEPTION WHEN data_exception THEN ids := ids || job.jobid; END;
  END LOOP;
  PERFORM set_config('dbjobs.garbled', ids::text, true);
END $$"""
_QUERY = """SELECT pg_is_in_recovery() AS standby,
  (SELECT bool_and(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
    WHERE pronamespace = 'cron'::regnamespace AND proname IN ('schedule_in_database', 'alter_job')) AS may_deploy,
  EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pg_cron scheduler') AS launcher,
  (SELECT return_message FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')
    ORDER BY runid DESC LIMIT 1) AS last_message,
  current_setting('dbjobs.garbled')::bigint[] AS garbled"""
_REWRITE = "A deployment that changes a job's SQL, if only by a comment, makes it one DO block."


def diagnose(client: Client) -> list[Finding]:
    catalog = Entries(client, None)
    facts = catalog.facts
    ((row,),) = client.run(Statement(_GARBLED), Statement(_QUERY))
    rights = Finding("rights", row["may_deploy"], f"{facts.role} may deploy" if row["may_deploy"] else GRANTS)
    faults = [
        (row["standby"], "this is a standby, which runs no jobs. Point `host` at the primary."),
        (not row["launcher"], "its launcher is not running. Add pg_cron to shared_preload_libraries and restart."),
        (facts.settings.get("cron.launch_active_jobs") == "off", "it is halted. Set cron.launch_active_jobs = on."),
        (
            row["last_message"] == "connection failed",
            "its last job could not log in. Allow that in pg_hba.conf, or set cron.use_background_workers = on.",
        ),
    ]
    fault = next((text for found, text in faults if found), None)
    scheduler = Finding("scheduler", fault is None, fault or f"{facts.title} is running")
    try:
        zone = facts.check_clock(client.server)
        clock = Finding("clock", True if zone else None, zone or f"to have `timezone` checked, {READ_SETTINGS}")
    except DbJobsError as error:
        clock = Finding("clock", False, str(error))
    return [rights, scheduler, clock, *_faulty_jobs(client, catalog, row["garbled"])]


def _faulty_jobs(client: Client, catalog: Entries, garbled: list[int]) -> Iterator[Finding]:
    """Whoever manages them: one job can hold up all others."""
    workers = catalog.facts.background_workers
    faults: dict[str, Callable[[Entry], bool]] = {
        f"several statements in a command can keep all other jobs from starting. {_REWRITE}": lambda entry: (
            not workers and has_several(entry.text)
        ),
        f"BEGIN and COMMIT fail each run under background workers. {_REWRITE}": lambda entry: (
            bool(workers) and any(each.controls_transaction for each in statements_in(entry.text))
        ),
        "a character that its database lacks fails each run. If that is in the description, any update escapes it.": (
            lambda entry: not workers and entry.id in garbled
        ),
        f"@yearly {NEVER_FIRES}.": lambda entry: entry.never_fires,
        "$ can miss the month's last day at this hour when the clock changes. Write `days: last`.": lambda entry: (
            misfires(entry.cron, client.server.zone)
        ),
    }
    for text, is_faulty in faults.items():
        names = [job.name for job in catalog.all_jobs() if any(each.active and is_faulty(each) for each in job.native)]
        if names:
            yield Finding("scheduler", False, f"{', '.join(sorted(names))}: {text}")
