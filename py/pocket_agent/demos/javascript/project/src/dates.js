// Sums with dates, written like "2024-03-01".

const ONE_DAY = 24 * 60 * 60 * 1000;
const WEEKEND = [6, 0];

/** How many days apart two dates are. */
export function daysBetween(a, b) {
  const span = Math.abs(Date.parse(b) - Date.parse(a));
  return span / ONE_DAY + 1;
}

/** The first Monday to Friday after a date. */
export function nextWeekday(after) {
  let time = Date.parse(after) + ONE_DAY;
  while (WEEKEND.includes(new Date(time).getUTCDay())) {
    time += ONE_DAY;
  }
  return new Date(time).toISOString().slice(0, 10);
}
