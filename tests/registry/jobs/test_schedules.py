from datetime import UTC, datetime, timedelta

import pytest

from spanfit.errors import InvalidError
from spanfit.registry.jobs.schedules import next_run


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def plan(every=None, cron=None):
    return {"every": every, "cron": cron, "timezone": "America/New_York"}


@pytest.mark.parametrize(
    ("cron", "start", "ticks"),
    [
        ("30 1 * * *", "2026-11-01T04:00", ["2026-11-01T05:30", "2026-11-02T06:30"]),
        ("30 2 * * *", "2027-03-14T05:00", ["2027-03-14T07:00", "2027-03-15T06:30"]),
    ],
)
def test_a_daily_run_happens_once_on_the_day_that_clocks_change(cron, start, ticks):
    first = next_run(plan(cron=cron), at(start))
    assert [first, next_run(plan(cron=cron), first, first)] == [at(tick) for tick in ticks]


def test_no_past_time_is_offered_in_the_repeated_hour():
    assert next_run(plan(cron="30 1 * * *"), at("2026-11-01T06:10")) == at("2026-11-02T06:30")


def test_an_interval_keeps_its_beat_and_catches_up_once():
    due, quarter = at("2027-01-04T09:00"), timedelta(minutes=15)
    assert next_run(plan("15m"), due + timedelta(seconds=1), due) == due + quarter
    after_downtime = due + timedelta(days=1, minutes=1)
    assert next_run(plan("15m"), after_downtime, due) == after_downtime + quarter


def ticks(cron, count):
    """In UTC, after noon on a Wednesday."""
    times = [at("2027-01-06T12:00")]
    for _ in range(count):
        times.append(next_run({"cron": cron, "timezone": "UTC"}, times[-1]))
    return times[1:]


@pytest.mark.parametrize(
    ("cron", "first"),
    [
        ("@hourly", "2027-01-06T13:00"),
        ("@daily", "2027-01-07"),
        (" @MIDNIGHT ", "2027-01-07"),
        ("@weekly", "2027-01-10"),
        ("@monthly", "2027-02-01"),
        ("@yearly", "2028-01-01"),
        ("@annually", "2028-01-01"),
        ("10 3 * * * *", "2027-01-06T12:03:10"),
    ],
)
def test_nicknames_and_a_leading_field_of_seconds(cron, first):
    assert ticks(cron, 1) == [at(first)]


@pytest.mark.parametrize(
    ("weekdays", "days"),
    [
        ("FRI-SUN", "Fri Sat Sun Fri"),
        ("sat-sun,tue", "Sat Sun Tue Sat"),
        ("6-0", "Sat Sun Sat Sun"),
        ("MON-SUN/2", "Fri Sun Mon Wed"),
        ("SUN-SUN", "Sun Sun Sun Sun"),
        ("SUN-TUE", "Sun Mon Tue Sun"),
    ],
)
def test_a_range_of_weekdays_may_begin_or_end_on_sunday(weekdays, days):
    assert [f"{tick:%a}" for tick in ticks(f"0 3 * * {weekdays}", 4)] == days.split()


@pytest.mark.parametrize("cron", ["@reboot", "0 5-0 * * *", "0 3 * * FRI-MON"])
def test_what_names_no_time_is_refused(cron):
    with pytest.raises(InvalidError, match="names no time"):
        ticks(cron, 1)
