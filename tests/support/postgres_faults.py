"""Makes a real PostgreSQL fail chosen calls, by putting a counting function in front of each that deployments use."""

from contextlib import contextmanager

_FUNCTIONS = """SELECT pronamespace::regnamespace::text, proname, pg_get_function_arguments(oid),
  pg_get_function_identity_arguments(oid), pg_get_function_result(oid), pronargs FROM pg_proc
WHERE (pronamespace = 'cron'::regnamespace AND proname IN ('schedule_in_database', 'alter_job', 'unschedule'))
  OR oid IN ('row_security_active(text)'::regprocedure, 'set_config'::regproc)"""
# A sequence, since no rollback takes its count back. The deferred trigger fails the commit itself.
_SET_UP = """CREATE SCHEMA faults;
CREATE SEQUENCE faults.calls;
CREATE FUNCTION faults.count_call() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
  IF current_setting('application_name') <> 'pulumi-dbjobs' THEN RETURN; END IF;
  IF int8range({numbers.start}, {numbers.stop}) @> nextval('faults.calls') - 1 THEN
    RAISE {condition} USING MESSAGE = 'the call was made to fail';
  END IF;
END $$;
CREATE FUNCTION faults.at_commit() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN PERFORM faults.count_call(); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON cron.job INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION faults.at_commit()"""


@contextmanager
def failing_calls(connection, numbers, *, as_deadlocks):
    set_up = [_SET_UP.format(numbers=numbers, condition="deadlock_detected" if as_deadlocks else "disk_full")]
    undo = []
    for schema, name, arguments, identity, result, count in connection.execute(_FUNCTIONS).fetchall():
        real, front = f"{schema}.real_{name}", f"{schema}.{name}"
        values = ", ".join(f"${number + 1}" for number in range(count))
        set_up += [
            f"ALTER FUNCTION {front}({identity}) RENAME TO real_{name}",
            f"CREATE FUNCTION {front}({arguments}) RETURNS {result} LANGUAGE sql AS"
            f" $$ SELECT faults.count_call(); SELECT {real}({values}) $$",
        ]
        undo.append(f"DROP FUNCTION {front}({identity}); ALTER FUNCTION {real}({identity}) RENAME TO {name}")
    connection.execute(";".join(set_up))
    try:
        yield lambda: connection.execute("SELECT last_value - (NOT is_called)::int FROM faults.calls").fetchone()[0]
    finally:
        connection.execute(";".join([*undo, "DROP SCHEMA faults CASCADE"]))
