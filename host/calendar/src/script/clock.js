// Replaces `Date` and `Math.random` so that results do not depend on the machine: the current time is the slot, and the
// local time zone is the rule's.
// This file, date_utils.js and parser.js are concatenated into one function, whose parameter is `host`.

const SystemDate = Date;
const MILLISECONDS_PER_MINUTE = 60_000;
const MILLISECONDS_PER_HOUR = 3_600_000;
const MILLISECONDS_PER_DAY = 86_400_000;

// `hasReadDate` and `hasReadTime` record which parts of the slot the script has read, so that a preview can skip the
// other slots that must have the same result.
const clock = { time: 0, hasReadDate: false, hasReadTime: false, randomCounter: 0 };

function getCurrentTime() {
  clock.hasReadTime = true;
  return clock.time;
}

function defineHiddenProperty(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: false });
}

// Returns a date whose UTC fields are the local fields of `time` in the rule's zone.
const toLocalFields = (time) => new SystemDate(time + host.getOffset(time));

const datePrototype = SystemDate.prototype;
for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
  const getUtcField = datePrototype["getUTC" + field];
  const setUtcField = datePrototype["setUTC" + field];
  defineHiddenProperty(datePrototype, "get" + field, function () {
    return getUtcField.call(toLocalFields(this.getTime()));
  });
  if (setUtcField) {
    defineHiddenProperty(datePrototype, "set" + field, function (...values) {
      return this.setTime(host.resolveLocalTime(setUtcField.apply(toLocalFields(this.getTime()), values)));
    });
  }
}
defineHiddenProperty(datePrototype, "getYear", function () {
  return this.getFullYear() - 1900;
});
defineHiddenProperty(datePrototype, "setYear", function (year) {
  return this.setFullYear(year >= 0 && year < 100 ? year + 1900 : year);
});
defineHiddenProperty(datePrototype, "getTimezoneOffset", function () {
  return 0 - host.getOffset(this.getTime()) / MILLISECONDS_PER_MINUTE;
});

const padTwoDigits = (number) => String(number).padStart(2, "0");

function formatDate(date) {
  const [weekday, day, month, year] = toLocalFields(date.getTime()).toUTCString().split(/,? /);
  return `${weekday} ${month} ${day} ${year}`;
}

function formatTime(date) {
  const offsetMinutes = -Math.trunc(date.getTimezoneOffset());
  const sign = offsetMinutes < 0 ? "-" : "+";
  const magnitude = Math.abs(offsetMinutes);
  const offset = sign + padTwoDigits(Math.trunc(magnitude / 60)) + padTwoDigits(magnitude % 60);
  return `${padTwoDigits(date.getHours())}:${formatMinutesAndSeconds(date)} GMT${offset}`;
}

const formatMinutesAndSeconds = (date) => `${padTwoDigits(date.getMinutes())}:${padTwoDigits(date.getSeconds())}`;
const formatLocaleDate = (date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`;

function formatLocaleTime(date) {
  const hours = date.getHours();
  return `${hours % 12 || 12}:${formatMinutesAndSeconds(date)} ${hours < 12 ? "AM" : "PM"}`;
}

for (const [name, format] of Object.entries({
  toString: (date) => `${formatDate(date)} ${formatTime(date)}`,
  toDateString: formatDate,
  toTimeString: formatTime,
  toLocaleString: (date) => `${formatLocaleDate(date)}, ${formatLocaleTime(date)}`,
  toLocaleDateString: formatLocaleDate,
  toLocaleTimeString: formatLocaleTime,
})) {
  defineHiddenProperty(datePrototype, name, function () {
    return Number.isNaN(this.getTime()) ? "Invalid Date" : format(this);
  });
}

function parseDate(value) {
  const text = String(value).trim();
  // As in ECMAScript, an ISO date without a time is in UTC, and other text without an offset is a local time.
  if (/^\d{4}(-\d\d){0,2}$|\dZ$|\b(Z|UTC?|GMT|[ECMP][SD]T|CES?T)\b|:\d\d(\.\d+)?\s*[+-]\d/i.test(text)) {
    return SystemDate.parse(text);
  }
  return host.resolveLocalTime(SystemDate.parse(text + (/\dT\d/.test(text) ? "Z" : " UTC")));
}

function RuleDate(...values) {
  if (!new.target) return new SystemDate(getCurrentTime()).toString();
  let time = values[0];
  if (values.length === 0) time = getCurrentTime();
  else if (values.length > 1) time = host.resolveLocalTime(SystemDate.UTC(...values));
  else if (typeof time === "string") time = parseDate(time);
  return Reflect.construct(SystemDate, [time], new.target);
}
Object.assign(RuleDate, { prototype: datePrototype, now: getCurrentTime, parse: parseDate, UTC: SystemDate.UTC });
defineHiddenProperty(datePrototype, "constructor", RuleDate);
defineHiddenProperty(globalThis, "Date", RuleDate);

// Hashes the slot and `randomCounter`, so that a preview and the scheduler get the same numbers.
defineHiddenProperty(Math, "random", function () {
  const time = getCurrentTime();
  clock.randomCounter += 1;
  let bits = time ^ Math.imul(time / 2 ** 32, 0x27d4eb2f) ^ Math.imul(clock.randomCounter, 0x9e3779b9);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
});

// These would let a result depend on the machine's clock or on the garbage collector.
for (const name of ["performance", "Atomics", "SharedArrayBuffer", "WeakRef", "FinalizationRegistry"]) {
  delete globalThis[name];
}
