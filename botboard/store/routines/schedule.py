"""When a routine's check is next due."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from botboard.core.errors import Invalid, quoted


def after(definition: Mapping[str, Any], now: float) -> float:
    """Times that were missed are not made up for."""
    if not definition["cron"]:
        return now + float(definition["every"])
    try:
        zone = ZoneInfo(definition["timezone"])
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"`timezone` must be a name like Europe/Paris, not {quoted(definition['timezone'])}.") from None
    try:
        if len(definition["cron"].split()) != 5:
            raise CronSimError("Wrong number of fields")
        return next(CronSim(definition["cron"], datetime.fromtimestamp(now, zone))).timestamp()
    except (CronSimError, StopIteration, ValueError) as error:
        why = str(error).lower() or "it never comes"
        raise Invalid(f"`cron` must be five fields, such as '0 9 * * mon' for Mondays at nine: {why}.") from None


def first(definition: Mapping[str, Any], now: float) -> float:
    return after(definition, now) if definition["cron"] else now
