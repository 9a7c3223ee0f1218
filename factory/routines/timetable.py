"""When a cron schedule next comes round. A time of day that daylight saving skips or repeats comes once."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from factory.errors import BadInput

_NAMED = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_ADVICE = 'It takes minute, hour, day, month and weekday, such as "0 3 * * mon-fri", or a name such as @daily.'


def read_cron(typed: str) -> str:
    cron = " ".join(typed.strip().strip("\"'").lower().split())
    cron = _NAMED.get(cron.removeprefix("@"), cron)
    if (fields := len(cron.split())) != 5:
        raise BadInput(f"The schedule has {fields} field{'s' * (fields != 1)}, not 5. {_ADVICE}")
    try:
        next(CronSim(cron, datetime(2000, 1, 1)))
    except (CronSimError, ValueError) as error:
        raise BadInput(f"The schedule is not valid: {str(error).lower()}. {_ADVICE}") from None
    except StopIteration:
        raise BadInput("The schedule names a day that never comes.") from None
    return cron


def read_zone(typed: str) -> str:
    """By default this machine's, by name, so that its changes of clock are followed."""
    if not typed.strip():
        from tzlocal import get_localzone_name

        try:
            typed = get_localzone_name() or "UTC"
        except (LookupError, ValueError):
            raise BadInput("This machine's time zone has no name. Give one, such as Europe/London.") from None
    for name in available_timezones():
        if name.lower() == typed.strip().lower():
            return name
    raise BadInput(f"There is no time zone {typed[:60]!r}. Give one such as Europe/London or UTC.")


def next_time(cron: str, zone: str, after: float) -> float:
    # In the second pass of a repeated hour, the library also offers times from the first.
    times = (moment.timestamp() for moment in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))))
    return next(at for at in times if at > after)


def explain(cron: str) -> str:
    return CronSim(cron, datetime(2000, 1, 1)).explain()
