"""Random jobs as a DBA makes them with the sp_sjob procedures, and what their rows mean."""

from tests.simulators.ase.procedures import JOBS, LINKS, SCHEDULES

TIMINGS = (
    "repeats=10minute,starttime=00:01, endtime=23:59",
    "repeats=7minutes,starttime=22:00,endtime=23:59",
    "repeats=1hour,starttime=08:00,endtime=18:00,days=Monday:Friday",
    "repeats=90minute,starttime=00:00,endtime=00:00",
    "repeats=24hour,starttime=05:00,endtime=06:00",
    "repeats=1day,starttime=03:15,endtime=04:00",
    "repeats=3day,starttime=23:59,endtime=23:59,startdate=20200229",
    "days=Saturday,starttime=09:00",
    "days=Tuesday:Thursday:Sunday,starttime=12:30,endtime=14:00,enddate=20900131",
    "dates=1:15:32,starttime=06:07,startdate=20800101",
    "dates=31,starttime=18:00,sproperties=shared",
    "starttime=12:00,startdate=20850423",
)
_TIMING_COLUMNS = ("interval", "interval_units", "days", "dates", "startdate", "starttime", "enddate", "properties")


def create_at_random(backend, name, rng, command):
    call, server = backend.server.by_hand, backend.server
    description = rng.choice(["", "Größe: 100%", "a=b # 'c'", "a%2Cb"])
    settings = rng.choice(["", "", f",default_timeout={rng.randint(1, 600)}", ",jproperties=shared"])
    job = f"jname={call('sp_sjobcreate', f'jname={backend.prefix}{name}', f'jdesc={description}{settings}')}"
    call("sp_sjobcmd", job, "add", command)
    places = {(rng.randrange(len(TIMINGS)), rng.choice(["", "EAST", "WEST"])) for _ in range(rng.randint(0, 3))}
    for number, (index, target) in enumerate(sorted(places)):
        schedule = f"{backend.prefix}times {index}"
        if not server.find(SCHEDULES, name=schedule):
            call("sp_sjobcreate", f"sname={schedule}", TIMINGS[index] + rng.choice(["", ",sdesc=By hand"]))
        options = [job, f"sname={schedule}", target and f"server={target}"]
        options.append(rng.choice(["", "", f"timeout={rng.randint(1, 90)}", "sjproperties=delete_on_completion"]))
        link = call("sp_sjobcreate", f"run {number} of {name} {job[6:]}", ",".join(filter(None, options)))
        if rng.random() < 0.25:
            call("sp_sjobcontrol", str(link), "disable")


def meanings(backend):
    """Of enabled scheduled jobs alone, as no other can be created."""
    server, meant = backend.server, {}
    for job in server.find(JOBS):
        links = sorted(server.find(LINKS, job_id=job["id"], enabled=1), key=lambda link: link["name"])
        command = server.command(job["id"]).removesuffix("\n")
        own = [command, _description(job), job["default_timeout"], job["properties"]]
        meant[job["name"]] = own + [_scheduled_job(server, job, link) for link in links]
    return meant


def rows_without_marks(server):
    """Every row, exactly, but for the ownership marks."""
    described = [row | {"description": _description(row)} for table in (JOBS, SCHEDULES) for row in server.find(table)]
    return described, server.find(LINKS), server.find("js_commands"), server.find("js_history")


def _scheduled_job(server, job, link):
    (schedule,) = server.find(SCHEDULES, id=link["sched_id"])
    timing = {column: schedule[column] for column in _TIMING_COLUMNS}
    start = timing["startdate"]
    # The server fills in the day of creation, which may end during a test.
    if abs((start if isinstance(start, int) else start.toordinal()) - server.now().toordinal()) <= 1:
        timing["startdate"] = None
    opens, closes = _minutes(schedule["starttime"]), _minutes(schedule["endtime"])
    is_open_ended = not schedule["interval"] and closes in (0, opens, opens + 1)
    own = link["name"], link["server"] or "SIMULATOR", link["timeout"] or job["default_timeout"], link["properties"]
    return *own, schedule["name"], _description(schedule), timing, None if is_open_ended else closes


def _minutes(stored):
    return stored if isinstance(stored, int) else stored.hour * 60 + stored.minute


def _description(row):
    return (row["description"] or "").partition("[dbjobs:1")[0].strip()
