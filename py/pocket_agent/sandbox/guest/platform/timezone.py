"""`time.tzset`. Emscripten takes local time from JavaScript's `Date`, which limits.js makes ask here."""

import io
import os
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

_HALF_A_YEAR = timedelta(days=182)


class LocalTime:
    def __init__(self) -> None:
        self._zone: tzinfo = UTC

    def adapt(self, set_zone: Callable[[bool, str, str], None]) -> None:
        self._set_zone = set_zone
        vars(time)["tzset"] = self.tzset
        self.tzset()

    def utc_offset(self, seconds: float) -> float:
        with suppress(OverflowError, ValueError):
            return _offset(datetime.fromtimestamp(seconds, self._zone))
        return 0

    def tzset(self) -> None:
        self._zone = _zone(name) if (name := os.environ.get("TZ", "").removeprefix(":")) else UTC
        january = datetime.now(self._zone).replace(month=1, day=1)
        standard, summer = sorted((january, january + _HALF_A_YEAR), key=_offset)
        time.timezone, time.altzone = -_offset(standard), -_offset(summer)
        time.daylight = int(time.timezone != time.altzone)
        time.tzname = str(standard.tzname()), str(summer.tzname())
        self._set_zone(self._zone is UTC, *time.tzname)


local_time = LocalTime()


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _zone(name: str) -> tzinfo:
    """By its name, or from a rule such as `EST5EDT,M3.2.0,M11.1.0`. As in C, anything else is UTC."""
    from zoneinfo import ZoneInfo

    with suppress(LookupError, OSError, ValueError):
        return ZoneInfo(name)
    # zoneinfo reads such a rule only as the last line of a zone's file (RFC 8536), so this is an empty one.
    header = b"TZif2" + struct.pack(">15x6l", 0, 0, 0, 0, 0, 0)
    for rule in name, f"{name},M3.2.0,M11.1.0":
        with suppress(ValueError):
            return ZoneInfo.from_file(io.BytesIO(header + header + f"\n{rule}\n".encode()))
    return UTC
