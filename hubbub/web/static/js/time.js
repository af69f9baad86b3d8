// Time zones, and conversions between timestamps and the wall-clock time of a zone.

import { formatQuantity } from "./format.js";
import { getParam } from "./router.js";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const BROWSER_TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
const validTimeZones = new Set(["UTC", ...Intl.supportedValuesOf("timeZone")]);

export const listTimeZones = () => [
  ...new Set([BROWSER_TIME_ZONE, getTimeZone(), ...validTimeZones]),
];

/** The display zone: the `tz` parameter, else the browser's. An invalid name gives UTC. */
export function getTimeZone() {
  const timeZone = getParam("tz") ?? BROWSER_TIME_ZONE;
  try {
    if (!validTimeZones.has(timeZone)) Intl.DateTimeFormat("en", { timeZone });
    validTimeZones.add(timeZone);
    return timeZone;
  } catch {
    return "UTC";
  }
}

function createFormatCache(options) {
  const formats = {};
  return (timeZone) =>
    (formats[timeZone] ??= Intl.DateTimeFormat("en-GB", { ...options, timeZone }));
}

/** Returns a function that formats a timestamp, or the range between two, in the display zone. */
function createTimeFormatter(options) {
  const getFormat = createFormatCache(options);
  return (start, end) => {
    const format = getFormat(getTimeZone());
    return end
      ? format.formatRange(new Date(start), new Date(end))
      : format.format(new Date(start));
  };
}

const DAY_OPTIONS = { day: "numeric", month: "short" };
const TIME_OPTIONS = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const formatTime = createTimeFormatter(TIME_OPTIONS);
export const formatDay = createTimeFormatter(DAY_OPTIONS);
export const formatWeekday = createTimeFormatter({ ...DAY_OPTIONS, weekday: "short" });
export const formatDate = createTimeFormatter({ ...DAY_OPTIONS, year: "numeric" });
export const formatDateTime = createTimeFormatter({
  ...DAY_OPTIONS,
  year: "numeric",
  ...TIME_OPTIONS,
});

/** Rewrites the "2027-01-04 18:00" times in a server's message, which are in the display zone. */
export const localizeTimes = (message) =>
  message.replace(/\b(\d{4}-\d\d-\d\d) (\d\d:\d\d)/g, (text, date, time) => {
    const timestamp = fromWallTime(`${date}T${time}`, getTimeZone());
    return Number.isNaN(timestamp) ? text : formatDateTime(timestamp);
  });

export const toIsoString = (timestamp) => new Date(timestamp).toISOString().replace(".000", "");

const getNumericFormat = createFormatCache({
  year: "numeric",
  month: "2-digit",
  day: "2-digit",
  ...TIME_OPTIONS,
});

/** The value of an `<input type="datetime-local">` that shows `timestamp` in `timeZone`. */
export function toWallTime(timestamp, timeZone) {
  const parts = getNumericFormat(timeZone).formatToParts(new Date(timestamp));
  const { year, month, day, hour, minute } = Object.fromEntries(
    parts.map(({ type, value }) => [type, value]),
  );
  return `${year.padStart(4, "0")}-${month}-${day}T${hour}:${minute}`;
}

/** The inverse of `toWallTime`, in epoch milliseconds; NaN if `wallTime` is invalid. */
export function fromWallTime(wallTime, timeZone) {
  const asUtc = Date.parse(`${wallTime}Z`);
  if (Number.isNaN(asUtc)) return NaN;
  const getOffset = (timestamp) =>
    Date.parse(`${toWallTime(timestamp, timeZone)}Z`) -
      Math.floor(timestamp / MINUTE_MS) * MINUTE_MS || 0;
  return asUtc - getOffset(asUtc - getOffset(asUtc));
}

export function formatDuration(durationMs) {
  const units = { week: 7 * DAY_MS, day: DAY_MS, hour: HOUR_MS, minute: MINUTE_MS };
  const [unit, unitMs] = Object.entries(units).find(([, unitMs]) => durationMs % unitMs === 0);
  return durationMs === unitMs ? unit : formatQuantity(durationMs / unitMs, unit);
}
