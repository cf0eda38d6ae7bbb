// Formats timestamps in the browser's time zone, and updates countdowns.

import { queryAll } from "./dom.js";

const DURATION_UNITS = [
  { symbol: "d", seconds: 86400 },
  { symbol: "h", seconds: 3600 },
  { symbol: "min", seconds: 60 },
  { symbol: "s", seconds: 1 },
];
/** @type {Intl.DateTimeFormatOptions} */
const TIME_OPTIONS = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const timeFormat = new Intl.DateTimeFormat(undefined, { ...TIME_OPTIONS, fractionalSecondDigits: 3 });
const dateTimeFormat = new Intl.DateTimeFormat(undefined, {
  ...TIME_OPTIONS,
  year: "numeric",
  month: "short",
  day: "numeric",
});

/**
 * Formats `totalSeconds`, which is at least 1, with at most `maxUnitCount` units from its largest non-zero unit.
 * @param {number} totalSeconds
 * @param {number} maxUnitCount
 */
function formatDuration(totalSeconds, maxUnitCount) {
  const components = [];
  let remainingSeconds = totalSeconds;
  for (const { symbol, seconds } of DURATION_UNITS) {
    const count = Math.floor(remainingSeconds / seconds);
    remainingSeconds %= seconds;
    if (count > 0 || components.length > 0) components.push(`${count} ${symbol}`);
  }
  return components.slice(0, maxUnitCount).join(" ");
}

/** @param {Date} date */
function formatRelativeTime(date) {
  const secondsFromNow = (date.getTime() - Date.now()) / 1000;
  if (secondsFromNow > 0) return `in ${formatDuration(Math.ceil(secondsFromNow), 2)}`;
  return secondsFromNow > -1 ? "now" : `${formatDuration(-secondsFromNow, 1)} ago`;
}

/**
 * Omits the date if `date` is today.
 * @param {Date} date
 */
function formatAbsoluteTime(date) {
  const isToday = date.toDateString() === new Date().toDateString();
  return (isToday ? timeFormat : dateTimeFormat).format(date);
}

/**
 * Skips the assignment if `text` is unchanged, because an assignment clears the text selection.
 * @param {Element} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function updateTimestamps() {
  for (const element of document.querySelectorAll("time")) {
    const date = new Date(element.dateTime);
    element.title ||= `${dateTimeFormat.format(date)} (${element.dateTime})`;
    setText(element, element.classList.contains("absolute") ? formatAbsoluteTime(date) : formatRelativeTime(date));
  }
  for (const countdown of queryAll("[data-countdown]")) {
    const remainingSeconds = (Date.parse(countdown.dataset.countdown ?? "") - Date.now()) / 1000;
    setText(countdown, remainingSeconds > 0 ? formatDuration(Math.ceil(remainingSeconds), 2) : "due");
  }
}
