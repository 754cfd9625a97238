"""The self-test's deployments: each kind of object and each attribute, set and taken back. Nothing here runs."""

from collections.abc import Callable
from typing import Any

from ..self_test import Files, Scratch, Skipped, Trial, deploying
from .client import Client, OracleError
from .self_test_scratch import FAR_OFF, call, job, name_of, need, need_chains, need_mail, one_job

_LIMITS = {"maxRuns": 5, "maxFailures": 2, "maxRunDuration": "90 minutes", "scheduleLimit": "2 days"}
_SETTINGS = {
    **_LIMITS,
    **dict.fromkeys(("restartOnFailure", "stopOnWindowClose", "allowRunsInRestrictedMode", "autoDrop"), True),
    **dict.fromkeys(("storeOutput", "instanceStickiness"), False),
    "description": "Two\nlines, it's 100%",
    "priority": 1,
    "weight": 2,
    "logging": "failedRuns",
    "events": ["failed", "broken"],
}
_LOGIN = {"credentials": {"login": {"username": "nobody", "password": "${secret.password}"}}}
_BLOCK = {"programs": {"block": {"sql": "NULL;"}}}
_SLEEP = {"sql": None, "procedure": "dbms_session.sleep"}
_MAIL = {"to": ["a@example.invalid", "b@example.invalid"], "on": "failed"}


def _needing(check: Callable[[Scratch], None], trial: Trial) -> Trial:
    def run(scratch: Scratch) -> None:
        check(scratch)
        trial.run(scratch)

    return Trial(trial.title, run)


def _calendar(text: str) -> dict[str, Any]:
    return {"calendar": text, "start": FAR_OFF["start"], "timezone": FAR_OFF["timezone"]}


def _on_schedules(**changes: Any) -> Files:
    schedules = {"days-off": _calendar("FREQ=YEARLY;BYDATE=1225"), "night": FAR_OFF | changes}
    both = job(schedule=["night", "days-off"])
    but = job(schedule=_calendar('FREQ=DAILY;BYHOUR=2;EXCLUDE="days-off"'))
    return {"schedules": schedules, "jobs": {"job": job(schedule="night"), "both": both, "but": but}}


def _program(*arguments: Any, **settings: Any) -> Files:
    program = {"procedure": "dbms_session.sleep", "arguments": list(arguments), **settings}
    return {"programs": {"program": program}}


def _chain(*steps: dict[str, Any], **settings: Any) -> Files:
    chain = {"steps": [{"program": "block"} | step for step in steps], **settings}
    return {**_BLOCK, "chains": {"chain": chain}, **one_job(sql=None, chain="chain")}


def _windows(*members: str, **changes: Any) -> Files:
    # Far off, so that none opens.
    window = {"schedule": FAR_OFF, "duration": "1 minute"}
    return {
        "windows": {"one": window | changes, "two": window | {"enabled": False}},
        "windowGroups": {"group": {"windows": list(members)}},
        "jobs": {
            "job": job(schedule=None, window="one", priority=len(members)),
            "other": job(schedule=None, windowGroup="group"),
        },
    }


def _job_class(scratch: Scratch) -> None:
    need(scratch, "MANAGE SCHEDULER")
    changed = {"consumerGroup": "default_consumer_group", "logging": "full", "logHistory": 1}
    for settings in ({}, changed, {}):
        scratch.deploy({"jobClasses": {"class": settings}})
    # Whether the class's creator may use it without a grant is what this shows.
    if scratch.server.schema_name == scratch.server.login_schema:
        scratch.deploy({"jobClasses": {"class": {}}, **one_job(jobClass="class")})
    scratch.deploy({})


def _destination(scratch: Scratch) -> None:
    agents = scratch.send(lambda client: client.query("SELECT destination_name FROM all_scheduler_external_dests"))
    if not agents:
        raise Skipped("it takes a registered Scheduler agent")
    need(scratch, "CREATE CREDENTIAL")
    for connect in ("nowhere", "elsewhere"):
        place = {"agent": f'"{agents[0]["destination_name"]}"', "connect": connect}
        remote = one_job(destination="place", credential="login", enabled=False)
        scratch.deploy({**_LOGIN, "destinations": {"place": place}, **remote})
    scratch.deploy({})


def _event(scratch: Scratch) -> None:
    need(scratch, "CREATE CREDENTIAL")
    scratch.deploy(_LOGIN)
    watcher = name_of(scratch, "files")

    def drop(client: Client) -> None:
        try:
            client.call("DROP_FILE_WATCHER", file_watcher_name=watcher)
        except OracleError as error:
            if error.code not in ("ORA-27475", "ORA-27476"):
                raise

    scratch.remove_later(f"the file watcher {watcher}", drop)
    where = {"directory_path": "/nowhere", "file_name": "nothing", "credential_name": name_of(scratch, "login")}
    call(scratch, "CREATE_FILE_WATCHER", file_watcher_name=watcher, **where, enabled=False)
    event = {"schedule": None, "onEvent": {"fileWatcher": watcher}}
    narrowed = event | {"onEvent": {"fileWatcher": watcher, "condition": "1 = 0"}, "parallelInstances": True}
    for timing in (event, narrowed, {}):
        scratch.deploy({**_LOGIN, **one_job(enabled=False, **timing)})


DEPLOYMENTS = [
    deploying(
        "Change each setting of a job, and take it back",
        one_job(),
        one_job(**_SETTINGS),
        one_job(restartable=True, instanceId=1),
        one_job(sql=None, steps=[{"sql": "NULL; -- '${secret.password}'"}, {"sql": "NULL;"}], enabled=False),
        one_job(),
    ),
    deploying(
        "Change what a job runs",
        {**_BLOCK, **one_job(**_SLEEP, arguments=["0"])},
        {**_BLOCK, **one_job(**_SLEEP, arguments=["1"])},
        {**_BLOCK, **one_job()},
        {**_BLOCK, **one_job(sql=None, program="block")},
        {**_BLOCK, **one_job()},
    ),
    deploying(
        "Change when a job runs",
        one_job(schedule=FAR_OFF | {"end": "2091-01-01"}),
        one_job(schedule=FAR_OFF | {"start": "2092-01-01", "end": "2093-01-01"}),
        one_job(
            schedule=None,
            repeatExpression={"expression": "SYSDATE + 1", "start": "2090-01-01", "timezone": "Asia/Tokyo"},
        ),
        one_job(schedule={"every": "month", "days": "last", "at": "02:00"}, followDefaultTimezone=True, enabled=False),
        one_job(schedule=None),
    ),
    deploying("Share named schedules", _on_schedules(), _on_schedules(at="03:00", start="2091-01-01")),
    deploying(
        "Change a program and its arguments",
        _program("seconds"),
        _program({"name": "seconds", "type": "integer", "default": "0"}, {"metadata": "job_name"}, **_LIMITS),
        _program(*({"name": f"a_{each}", "type": each} for each in ("boolean", "date", "pls_integer", "xmltype"))),
        _program(detached=True, enabled=False),
    ),
    deploying(
        "Keep a lightweight job",
        {**_BLOCK, **one_job(sql=None, program="block", style="lightweight")},
        {**_BLOCK, **one_job(sql=None, program="block", style="lightweight", description="Changed", enabled=False)},
    ),
    _needing(
        need_chains,
        deploying(
            "Change a chain's steps and rules",
            _chain({"name": "a"}, {"name": "b", "after": "a"}, {"name": "c", "after": "b"}),
            _chain({"name": "a", "skip": True}, {"name": "d"}, evaluationInterval="5 minutes"),
            _chain({"name": "a"}),
        ),
    ),
    _needing(
        need_mail,
        deploying(
            "Change a job's e-mail",
            one_job(notify=_MAIL),
            one_job(notify=_MAIL | {"subject": "%job_name%", "sender": "c@example.invalid", "filter": "1 = 0"}),
            one_job(notify={"to": "b@example.invalid", "on": ["failed", "broken"]}),
            one_job(),
        ),
    ),
    _needing(
        lambda scratch: need(scratch, "CREATE CREDENTIAL"),
        deploying(
            "Change a credential",
            {**_LOGIN, **one_job(credential="login", enabled=False)},
            {"credentials": {"login": _LOGIN["credentials"]["login"] | {"username": "NoOne", "enabled": False}}},
            {"credentials": {"login": _LOGIN["credentials"]["login"] | {"windowsDomain": "none"}}},
        ),
    ),
    _needing(
        lambda scratch: need(scratch, "CREATE CREDENTIAL", "CREATE EXTERNAL JOB"),
        deploying(
            "Keep script and executable jobs",
            *(
                {**_LOGIN, **one_job(credential="login", enabled=False, **action)}
                for action in (
                    {"type": "sqlScript", "sql": "EXIT", "connectCredential": "login", "failOnScriptError": True},
                    {"type": "backupScript", "sql": "EXIT", "connectCredential": "login"},
                    {"type": "externalScript", "sql": "exit"},
                    {"sql": None, "executable": "/nowhere/nothing"},
                )
            ),
        ),
    ),
    _needing(
        lambda scratch: need(scratch, "MANAGE SCHEDULER"),
        deploying(
            "Change windows and their group",
            _windows("one"),
            _windows("one", "two", schedule=FAR_OFF | {"at": "03:00"}, duration="2 minutes", priority="high"),
        ),
    ),
    deploying("Give a job a target group", {"targetGroups": {"here": {"local": True}}, **one_job(targets="here")}),
    Trial("Change a job class", _job_class),
    Trial("Change a destination", _destination),
    Trial("Keep a job that waits for a file", _event),
]
