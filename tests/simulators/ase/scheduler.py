"""When a schedule falls due, as the fact sheet reads its options. Both ends of a window and of a period count."""

import re
from calendar import monthrange
from datetime import datetime, timedelta

from .storage import WEEKDAYS

_MINUTES_IN = {"m": 1, "h": 60, "d": 24 * 60}


def is_due(options, moment):
    day = f"{moment:%Y%m%d}"
    opens = datetime.strptime(day + options["starttime"], "%Y%m%d%H:%M")
    dates = {str(moment.day), *(["32"] if moment.day == monthrange(moment.year, moment.month)[1] else [])}
    if not (
        options["startdate"] <= day <= options.get("enddate", day)
        and WEEKDAYS[moment.weekday()] in options.get("days", ":".join(WEEKDAYS)).split(":")
        and ("dates" not in options or dates & set(options["dates"].split(":")))
    ):
        return False
    if "repeats" not in options:
        return moment == opens and (bool(options.keys() & {"days", "dates"}) or day == options["startdate"])
    count, unit = re.match(r"(\d+)(.)", options["repeats"]).groups()
    step = timedelta(minutes=int(count) * _MINUTES_IN[unit])
    if unit == "d":
        return not (moment - datetime.strptime(options["startdate"] + options["starttime"], "%Y%m%d%H:%M")) % step
    return moment >= opens and f"{moment:%H:%M}" <= options["endtime"] and not (moment - opens) % step
