"""The fault suite, on Oracle's other kinds of object and sorts of job."""

import re

import pytest

from tests.lifecycle.test_oracle_objects import DAILY, FIRST, SECOND, on_server
from tests.support.effort import effort
from tests.support.faults import Scenario, try_faults, try_refusals

pytestmark = pytest.mark.parametrize("backend", ["oracle"], indirect=True)

LIGHT = {"sql": None, "program": {"existing": "by_hand"}, "style": "lightweight"}
SEASON = {"every": "day", "at": "03:00", "start": "2030-01-01", "end": "2040-01-01"}
NO_SCHEDULE = {"schedule": None}


def changing(section, key, job, **others):
    """One object as it is in FIRST and then in SECOND, with a job that uses it."""
    return [(job, others | {section: {key: each[section][key]}}) for each in (FIRST, SECOND)]


NEEDS = {"credentials": FIRST["credentials"], "destinations": FIRST["destinations"]}
SUBJECTS = {
    "schedule": [
        ({"schedule": ["nightly", "noon"]}, {"schedules": {"nightly": nightly, "noon": DAILY | {"at": "12:00"}}})
        for nightly in (DAILY, DAILY | {"at": "03:00", "start": "2030-01-01"})
    ],
    "ending schedule": [({}, {"schedules": {"season": each}}) for each in (DAILY | {"end": "2029-01-01"}, SEASON)],
    "program": changing("programs", "report", {"sql": None, "program": "report", "arguments": {"day": 1}}),
    "chain": changing("chains", "flow", {"sql": None, "chain": "flow"}, programs={"block": {"sql": "NULL;"}}, **NEEDS),
    "class": changing("jobClasses", "slow", {"jobClass": "slow"}),
    "window": changing("windows", "night", NO_SCHEDULE | {"window": "night"}, schedules={"noon": DAILY}),
    "window group": changing(
        "windowGroups",
        "quiet",
        NO_SCHEDULE | {"windowGroup": "quiet"},
        windows=dict.fromkeys(("night", "day"), FIRST["windows"]["night"]),
    ),
    "destination": changing("destinations", "east", {"destination": "east"}),
    "target group": changing("targetGroups", "sites", {"targets": "sites"}, **NEEDS),
    "credential": changing("credentials", "login", {"credential": "login"}),
    "event job": [({}, {}), (NO_SCHEDULE | {"onEvent": "arrivals", "parallelInstances": True}, {})],
    "expression job": [
        (NO_SCHEDULE | {"repeatExpression": f"TRUNC(SYSDATE) + {days}", "priority": days}, {}) for days in (2, 3)
    ],
    "lightweight job": [(LIGHT, {}), (LIGHT | {"schedule": SEASON, "description": "Light"}, {})],
    "job with mail": [({"notify": {"to": ["a@b.c", to], "subject": to}}, {}) for to in ("b@b.c", "c@b.c")],
    "self-dropping job": [({"autoDrop": True, "maxRuns": runs, "sql": f"load({runs});"}, {}) for runs in (2, 3)],
}
OPERATIONS = ("create", "update", "adopt", "delete")
SAMPLE = [("schedule", "update"), ("chain", "update"), ("credential", "update"), ("lightweight job", "create")]


def others(backend):
    return {
        name: re.sub(r" ?\[dbjobs:1 [^\]]*\]", "", repr((enabled, sorted(values.items()), parts)))
        for name, (_, enabled, values, *parts) in on_server(backend).items()
        if backend.thing(name).kind != "job"
    }


def scenario_for(quick, subject, operation):
    (job, sections), (new_job, new_sections) = SUBJECTS[subject]
    first, second = {"load": job}, {"load": new_job}
    # The program changes first, and then takes its argument at another position.
    needed = ("set_job_argument_value", "reset_job_argument_value") if subject == "program" else ()

    def disown(backend):
        quick.resources.clear()
        for key, thing in list(backend.server.store.things.items()):
            if key[1].startswith(backend.prefix):
                thing.values["comments"] = None
            elif key[1].startswith("DBJOBS$"):
                backend.server.store.drop(thing)

    def adopting(entries):
        return {key: values | {"adopt": True} for key, values in entries.items()}

    match operation:
        case "create":
            return Scenario({}, second, look=others, sections_after=new_sections)
        case "update":
            return Scenario(
                first,
                second,
                look=others,
                sections_before=sections,
                sections_after=new_sections,
                needed_to_enable=needed,
            )
        case "adopt":
            adopted = {section: adopting(entries) for section, entries in new_sections.items()}
            return Scenario(first, adopting(second), disown, others, sections, adopted, needed_to_enable=needed)
    return Scenario(first, {}, look=others, sections_before=sections)


@pytest.mark.parametrize(
    ("subject", "operation"), effort(SAMPLE, [(each, operation) for operation in OPERATIONS for each in SUBJECTS])
)
def test_a_fault_at_any_request_leaves_the_old_or_the_new(quick, backend, wire, no_pauses, tally, subject, operation):
    tally("faults on oracle", try_faults(quick, wire, scenario_for(quick, subject, operation)))
    assert backend.names() == []
    assert not any(name.startswith("DBJOBS$") for _, name in backend.server.store.things)


def edit(before, after, *needless):
    return Scenario({"load": before}, {"load": before | after}, needless=needless)


MAIL = {"to": ["a@example.com", "b@example.com"], "on": "failed"}
MAIL_CALLS = ("add_job_email_notification", "remove_job_email_notification", "set_attribute raise_events")
CALL = {"sql": None, "procedure": "load", "arguments": [1, 2]}
EDITS = {
    "description": edit({"notify": MAIL}, {"description": "New"}, "disable", *MAIL_CALLS),
    "action and end": edit(
        {"notify": MAIL, "schedule": DAILY | {"end": "2029-01-01"}},
        {"sql": "load(2);", "schedule": SEASON},
        *MAIL_CALLS,
    ),
    "disabling": edit({}, {"sql": "load(2);", "enabled": False}),
    "recipient": edit({"notify": MAIL}, {"notify": MAIL | {"to": ["b@example.com", "c@example.com"]}}),
    "subject": edit({"notify": MAIL}, {"notify": MAIL | {"subject": "New"}}),
    "adoption as an event job": Scenario(
        {}, {"load": SUBJECTS["event job"][1][0] | {"adopt": True}}, lambda backend: backend.create_by_hand("load")
    ),
    "procedure": edit(CALL, {"procedure": "other", "arguments": [3]}),
}


@pytest.mark.parametrize(
    "change", effort(["description", "action and end", "subject", "adoption as an event job"], list(EDITS))
)
def test_a_kind_of_call_that_is_always_refused_leaves_the_job_whole(quick, wire, no_pauses, tally, change):
    tally("lasting refusals on oracle", try_refusals(quick, wire, EDITS[change]))
