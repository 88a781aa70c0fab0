"""When a schedule ticks: at an interval, or by cron in a time zone."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from spanfit.errors import InvalidError

INTERVAL = re.compile(r"^([1-9][0-9]{0,5})([smhd])$")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# Sunday is both 0 and 7, and cronsim reads its name as 0 even where it ends a range.
_UP_TO_SUNDAY = re.compile(r"\b([1-7]|mon|tue|wed|thu|fri|sat)-(?:sun|0)\b(?=\S*$)")


def next_run(plan: Mapping[str, Any], now: datetime, due: datetime | None = None) -> datetime:
    """The first tick after `now`. Counting from the tick that was `due` keeps the beat."""
    zone = _zone(plan["timezone"])
    if plan["cron"] is not None:
        return _next_by_cron(plan["cron"], zone, now)
    interval = _interval(plan["every"])
    return due + interval if due and due + interval > now else now + interval


def _interval(text: str) -> timedelta:
    if match := INTERVAL.fullmatch(text):
        return timedelta(**{_UNITS[match[2]]: int(match[1])})
    raise InvalidError(
        "bad_interval", f"every: {text!r} must be a whole number and a unit: 30s, 15m, 6h or 1d."
    )


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidError(
            "bad_timezone", f"timezone: {name!r} is not an IANA name such as 'Europe/Paris'."
        ) from None


def _next_by_cron(expression: str, zone: ZoneInfo, now: datetime) -> datetime:
    text = expression.strip().lower()
    fields = _NICKNAMES.get(text) or _UP_TO_SUNDAY.sub(r"\1-7", text)
    try:
        # In the hour that repeats when clocks go back, the first time offered can be past.
        times = (time.astimezone(UTC) for time in CronSim(fields, now.astimezone(zone)))
        return next(time for time in times if time > now)
    except (CronSimError, StopIteration, ValueError) as error:
        raise InvalidError(
            "bad_cron",
            f"cron: {expression!r} names no time ({str(error) or 'no such date'}). "
            "Give minute, hour, day, month and weekday, as in '30 2 * * *', "
            f"or one of {', '.join(_NICKNAMES)}.",
        ) from None
