// The global `DateUtils`, with surging's method names. A weekday is a number from 0 (Sunday) to 6.

const MONDAY = 1;

function toDate(value) {
  const date = value instanceof SystemDate ? value : new RuleDate(value ?? NaN);
  if (Number.isNaN(date.getTime())) throw new TypeError(`DateUtils needs a date, not ${String(value)}`);
  return date;
}

function validateWeekday(value) {
  if (Number.isInteger(value) && value >= 0 && value <= 6) return value;
  throw new TypeError(`DateUtils needs a weekday from 0 (Sunday) to 6, not ${String(value)}`);
}

function addDays(date, days) {
  const result = new SystemDate(date.getTime());
  if (days !== 0) result.setDate(result.getDate() + days);
  return result;
}

const getLocalDayNumber = (time) => Math.floor(toLocalFields(time).getTime() / MILLISECONDS_PER_DAY);
const isWeekend = (date) => date.getDay() % 6 === 0;
const findOnOrAfter = (date, weekday) => addDays(date, (validateWeekday(weekday) - date.getDay() + 7) % 7);
const findOnOrBefore = (date, weekday) => addDays(date, -((date.getDay() - validateWeekday(weekday) + 7) % 7));
const getLastOfMonth = (date) => new RuleDate(date.getFullYear(), date.getMonth() + 1, 0);

// The first parameter of each method is a `Date`.
const dateUtils = {
  IsToday(date) {
    clock.hasReadDate = true;
    return getLocalDayNumber(date.getTime()) === getLocalDayNumber(clock.time);
  },
  IsWeekend: isWeekend,
  IsWeekDay: (date) => !isWeekend(date),
  GetFirstDayOfMonth(date, weekday) {
    const first = new RuleDate(date.getFullYear(), date.getMonth(), 1);
    return weekday === undefined ? first : findOnOrAfter(first, weekday);
  },
  GetLastDayOfMonth(date, weekday) {
    const last = getLastOfMonth(date);
    return weekday === undefined ? last : findOnOrBefore(last, weekday);
  },
  GetCountDaysOfMonth: (date) => getLastOfMonth(date).getDate(),
  GetFirstDayOfWeek: (date, start) => findOnOrBefore(date, start ?? MONDAY),
  GetLastDayOfWeek: (date, start) => findOnOrAfter(date, (validateWeekday(start ?? MONDAY) + 6) % 7),
  GetWeekday: (date, weekday) => findOnOrAfter(findOnOrBefore(date, MONDAY), weekday),
  GetNextWeekday: findOnOrAfter,
  GetPreviousWeekday: findOnOrBefore,
  SetTime: (date, hours = 0, minutes = 0, seconds = 0) =>
    new RuleDate(date.getFullYear(), date.getMonth(), date.getDate(), hours, minutes, seconds),
  ToDateTime: (date) => toLocalFields(date.getTime()).toISOString().slice(0, 19).replace("T", " "),
  GetTimeSpan(start, end) {
    const elapsed = toDate(end) - start;
    return {
      TotalMilliseconds: elapsed,
      TotalSeconds: elapsed / 1000,
      TotalMinutes: elapsed / MILLISECONDS_PER_MINUTE,
      TotalHours: elapsed / MILLISECONDS_PER_HOUR,
      TotalDays: elapsed / MILLISECONDS_PER_DAY,
      Days: Math.trunc(elapsed / MILLISECONDS_PER_DAY),
      Hours: Math.trunc(elapsed / MILLISECONDS_PER_HOUR) % 24,
      Minutes: Math.trunc(elapsed / MILLISECONDS_PER_MINUTE) % 60,
      Seconds: Math.trunc(elapsed / 1000) % 60,
    };
  },
};

const methodsByLowerCaseName = new Map();
for (const [name, method] of Object.entries(dateUtils)) {
  methodsByLowerCaseName.set(name.toLowerCase(), (date, ...rest) => method(toDate(date), ...rest));
}

defineHiddenProperty(globalThis, "DateUtils", new Proxy(Object.freeze({}), {
  get(_, name) {
    if (typeof name !== "string") return undefined;
    const method = methodsByLowerCaseName.get(name.toLowerCase());
    if (method) return method;
    const closestName = host.findClosestName(name, Object.keys(dateUtils));
    throw new TypeError(`DateUtils has no method ${name}` + (closestName ? `; did you mean ${closestName}?` : ""));
  },
}));
