"""What a DBA made before the first `up`, for the projects to adopt. It is made where a snapshot sees it."""

from tests.support.azure_backend import AGENT


def postgres(backend, _snapshot):
    backend.connection.execute("SELECT cron.schedule('0 4 * * *', 'SELECT 98')")
    backend.create_by_hand("adopted")
    for role in ("postgres", "reporter"):
        statement = "SELECT cron.schedule_in_database('v-tidy', '0 6 * * *', 'SELECT 97', 'postgres', %s)"
        backend.connection.execute(statement, [role])


def sqlserver(backend, _snapshot):
    backend.create_by_hand("adopted")
    daily = {"freq_type": 4, "freq_interval": 1, "active_start_time": 40000}
    backend.call("sp_add_schedule", schedule_name="v-found", **daily)


def oracle(backend, _snapshot):
    backend.create_by_hand("adopted")
    backend.create_by_hand("adopted-light", program_name="by_hand", job_style="LIGHTWEIGHT")


def ase(_backend, snapshot):
    objects = {
        "jname=v-adopted": "jcmd=select 99,default_timeout=120",
        "sname=v-found": "repeats=3day,starttime=22:00,endtime=23:00,startdate=20200101",
        "v-adopted run": "jname=v-adopted,sname=v-found,server=EAST,timeout=5",
    }
    call = "declare @status int\nexec @status = sybmgmtdb..sp_sjobcreate @name = '{}', @option = '{}'"
    snapshot.restore([call.format(*each) for each in objects.items()])


def azure(_backend, snapshot):
    job = f"{AGENT}/jobs/v-adopted"
    step = {"targetGroup": f"{AGENT}/targetGroups/shops", "action": {"value": "SELECT 99"}}
    snapshot.restore([["PUT", job, {"properties": {}}], ["PUT", f"{job}/steps/by hand", {"properties": step}]])
