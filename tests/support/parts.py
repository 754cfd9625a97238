"""The switches within a job, on the platforms that have more than one: in the order in which they were made."""

WITH_PARTS = ("postgres", "sqlserver", "ase")


def parts_on(backend, name):
    match backend.platform:
        case "postgres":
            return [row[6] for row in backend.jobs()[name].rows]
        case "sqlserver":
            return [backend.jobs()[name].enabled and bool(row["enabled"]) for row in _schedules(backend, name)]
        case "ase":
            return [bool(link["enabled"]) for link in _links(backend, name)]


def disable_first_part(backend, name):
    match backend.platform:
        case "postgres":
            backend.connection.execute("SELECT cron.alter_job(%s, active := false)", [backend.jobs()[name].id])
        case "sqlserver":
            backend.call("sp_update_schedule", schedule_id=_schedules(backend, name)[0]["schedule_id"], enabled=0)
        case "ase":
            backend.server.by_hand("sp_sjobcontrol", str(_links(backend, name)[0]["id"]), "disable")


def _schedules(backend, name):
    return sorted(backend.schedules(name), key=lambda row: row["schedule_id"])


def _links(backend, name):
    return sorted(backend.links(name), key=lambda link: link["id"])
