// Emscripten takes local time from `Date`. Here that is UTC, so results are the same everywhere, until
// `time.tzset()` chooses a zone (guest/platform/timezone.py).

const NAME_BYTES = 17;
const DAY_MS = 86_400_000;

/** Set `offset` of the result to a function from a Unix time to the zone's seconds ahead of UTC. */
export function controlTimeZone() {
  const zone = {
    isUniversal: true,
    set(module, isUniversal, ...names) {
      zone.isUniversal = isUniversal;
      names.forEach((name, index) => {
        module.stringToUTF8(name, module.HEAPU32[module._tzname / 4 + index], NAME_BYTES);
      });
    },
  };
  const ahead = (ms) => (zone.isUniversal ? 0 : zone.offset(ms / 1000) * 1000);
  // An hour that comes twice is taken as its first time.
  const fromLocal = (ms) => ms - ahead(ms - ahead(ms - DAY_MS));

  globalThis.Date = class extends Date {
    constructor(...parts) {
      super(...(parts.length > 1 ? [fromLocal(Date.UTC(...parts))] : parts));
    }
    getTimezoneOffset() {
      return 0 - ahead(+this) / 60_000;
    }
  };
  for (const unit of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds"]) {
    Date.prototype[`get${unit}`] = function () {
      return new Date(+this + ahead(+this))[`getUTC${unit}`]();
    };
  }
  return zone;
}
