"""Starts runs as the service does, making up at once for one missed slot, and takes them to their end."""

from datetime import datetime, timedelta
from uuid import uuid4

from dateutil.relativedelta import relativedelta

from tests.simulators.azure.errors import operation_failed

RUN_TIME = timedelta(seconds=20)
START_TIME = timedelta(seconds=1)
CANCEL_TIME = timedelta(seconds=1)
_UNITS = {"PM": "months", "PW": "weeks", "PD": "days", "PTH": "hours", "PTM": "minutes"}


def tick(job, now):
    for run in job.all("executions"):
        if "endTime" not in run.properties and run.hidden["ends"] <= now:
            _finish(run, now)
        elif run.properties["lifecycle"] == "Created" and run.hidden["began"] + START_TIME <= now:
            run.properties |= dict.fromkeys(("lifecycle", "provisioningState"), "InProgress")
            run.properties["startTime"] = run.properties["createTime"]
    schedule = job.properties["schedule"]
    if schedule["enabled"] and job.all("steps") and (slot := _latest_slot(schedule, now)):
        if "lastRun" not in job.hidden or job.hidden["lastRun"] < slot:
            job.hidden["lastRun"] = now
            start(job, now)
        schedule["enabled"] = schedule["type"] != "Once"


def start(job, now, name=None):
    if not job.all("steps"):
        raise operation_failed(f"Job '{job.name}' contains no steps.")
    overlaps = any("endTime" not in run.properties for run in job.all("executions"))
    run = job.add("executions", name or str(uuid4()))
    steps = [(step.name, dict(step.properties)) for step in job.all("steps")]
    # It runs no SQL, so a test says how long a job takes and how it ends.
    script = (
        {"takes": RUN_TIME, "outcome": "Succeeded"} | job.parent.hidden.get("runs", {}) | job.hidden.get("runs", {})
    )
    run.hidden = script | {"began": now, "ends": now + script["takes"], "steps": steps}
    if overlaps:
        run.hidden["outcome"] = "Skipped"
    run.properties = {
        "jobVersion": job.properties["version"],
        "jobExecutionId": run.name,
        "lifecycle": "Created",
        "provisioningState": "Created",
        "createTime": now.isoformat(),
        "currentAttempts": 0,
        "lastMessage": "Job execution created.",
    }
    return run


def cancel(run, now):
    run.hidden |= {"outcome": "Canceled", "ends": min(run.hidden["ends"], now + CANCEL_TIME)}


def _finish(run, now):
    outcome, agent = run.hidden["outcome"], run.parent.parent
    run.hidden["ended"] = now
    run.properties |= {
        "lifecycle": outcome,
        "provisioningState": "Canceled" if outcome == "Skipped" else outcome,
        "startTime": run.properties["createTime"],
        "endTime": now.isoformat(),
        "lastMessage": f"Job execution {outcome.lower()}.",
    }
    for name, definition in run.hidden["steps"] if outcome in ("Succeeded", "Failed") else ():
        step, number = run.add("steps", name), definition["stepId"]
        attempt = {"currentAttempts": 1, "currentAttemptStartTime": run.properties["startTime"]}
        step.properties = run.properties | attempt | {"stepName": name, "stepId": number}
        step.properties["lastMessage"] = f"Step {number} {outcome.lower()}."
        group = agent.find("targetGroups", definition["targetGroup"].rpartition("/")[2])
        for member in group.properties["members"] if group else ():
            if (member["type"], member["membershipType"]) == ("SqlDatabase", "Include"):
                where = f"server '{member['serverName']}', database '{member['databaseName']}'"
                step.add("targets", str(uuid4())).properties = step.properties | {
                    "lastMessage": run.hidden.get("error") or f"Step {number} succeeded execution on target ({where}).",
                    "target": {key: member[key] for key in ("type", "serverName", "databaseName")},
                }


def _latest_slot(schedule, now):
    first = datetime.fromisoformat(schedule["startTime"])
    until = min(now, datetime.fromisoformat(schedule["endTime"]))
    if first > until or schedule["type"] == "Once":
        return first if first <= until else None
    count = "".join(filter(str.isdigit, schedule["interval"]))
    unit = _UNITS[schedule["interval"].replace(count, "")]
    if unit != "months":
        return until - (until - first) % timedelta(**{unit: int(count)})
    passed = relativedelta(until, first)
    return first + relativedelta(months=(passed.years * 12 + passed.months) // int(count) * int(count))
