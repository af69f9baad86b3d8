// Converts URL parameters to API filters, and builds links that select the same posts.

import { buildLink, getParam, pickParams } from "./router.js";
import {
  DAY_MS,
  HOUR_MS,
  MINUTE_MS,
  formatDateTime,
  fromWallTime,
  getTimeZone,
  toIsoString,
} from "./time.js";

export const RELATIVE_RANGES = {
  "1h": HOUR_MS,
  "24h": DAY_MS,
  "7d": 7 * DAY_MS,
  "30d": 30 * DAY_MS,
};
export const NO_TIME_RANGE = { range: null, since: null, until: null };

// Parameters that limit every figure of one keyword to a subset of its posts.
const SUBSET_PARAMS = ["search", "theme"];
const MIN_TIMESTAMP = Date.parse("1000-01-01T00:00Z");
const MAX_TIMESTAMP = Date.parse("8999-01-01T00:00Z");

/** The first and last post times of `keywords`, in epoch milliseconds; `{}` if they have none. */
export function getPostExtent(keywords) {
  const populated = keywords.filter((keyword) => keyword.last_post);
  if (!populated.length) return {};
  return {
    first: Math.min(...populated.map((keyword) => Date.parse(keyword.first_post))),
    last: Math.max(...populated.map((keyword) => Date.parse(keyword.last_post))),
  };
}

/** A time without an offset is in the URL's `tz`, else UTC. It never depends on the reader. */
export function parseTimeParam(name) {
  const text = getParam(name);
  if (!text) return null;
  if (/^\d{4}-\d\d-\d\dT.*(Z|[+-]\d\d:\d\d)$/.test(text)) return Date.parse(text);
  if (!/^\d{4}-\d\d-\d\d(T|$)/.test(text)) return NaN;
  const wallTime = text.includes("T") ? text : `${text}T00:00`;
  return fromWallTime(wallTime, getParam("tz") ? getTimeZone() : "UTC");
}

/** Returns an error message, or null. Either bound may be null. */
export function validateTimeRange(since, until) {
  for (const [label, timestamp] of [
    ["From", since],
    ["Until", until],
  ]) {
    if (timestamp !== null && !(timestamp >= MIN_TIMESTAMP && timestamp < MAX_TIMESTAMP)) {
      return `“${label}” needs a complete date and time with a four-digit year.`;
    }
  }
  const isReversed = since !== null && until !== null && since >= until;
  return isReversed ? "“From” must be earlier than “Until”." : null;
}

/** In epoch milliseconds, null if open. A relative range ends at the newest post of `keywords`. */
export function getTimeRange(keywords) {
  const range = { since: parseTimeParam("since"), until: parseTimeParam("until") };
  if (range.since !== null || !Object.hasOwn(RELATIVE_RANGES, getParam("range"))) return range;
  const lengthMs = RELATIVE_RANGES[getParam("range")];
  const stepMs = lengthMs > DAY_MS ? HOUR_MS : 5 * MINUTE_MS;
  const end = Math.min(
    getPostExtent(keywords).last ?? Infinity,
    range.until ?? Infinity,
    Date.now(),
  );
  return { ...range, since: Math.ceil((end - lengthMs) / stepMs) * stepMs };
}

/** The API parameters of the selected period. */
export function getPeriodFilter(keywords) {
  const { since, until } = getTimeRange(keywords);
  return { ...buildRangeParams(since, until), tz: getTimeZone(), reposts: getParam("reposts") };
}

/** The API parameters of one keyword's page: its name, the period, and the search or theme. */
export const getKeywordFilter = (keyword) => ({
  keyword: keyword.name,
  ...getPeriodFilter([keyword]),
  ...pickParams(SUBSET_PARAMS),
});

/** Parameters for an absolute time range. They are in UTC, so every reader sees the same posts. */
export const buildRangeParams = (since, until) => ({
  range: null,
  since: since === null ? null : toIsoString(since),
  until: until === null ? null : toIsoString(until),
});

/** Parameters that give `keyword`'s pages the period of a page that shows all of `keywords`. */
export function buildKeywordParams(keyword, keywords) {
  const { since, until } = getTimeRange(keywords);
  const isSameRange = since === getTimeRange([keyword]).since;
  return { keyword: keyword.name, ...(isSameRange ? {} : buildRangeParams(since, until)) };
}

export const buildPostsLink = (overrides) =>
  buildLink("/posts", { ...pickParams(SUBSET_PARAMS), ...overrides });

export const buildTermQuery = (term) =>
  /^[#@$]?[\p{L}\p{N}_]+$/u.test(term) ? term : `"${term.replaceAll('"', " ")}"`;

export function formatPeriod(keywords) {
  const { first, last } = getPostExtent(keywords);
  if (last === undefined) return "No posts yet";
  const { since, until } = getTimeRange(keywords);
  const [start, end] = [since ?? first, until ?? last];
  if (start > end)
    return since === null ? formatTimeRange(null, end) : formatTimeRange(start, null);
  return formatTimeRange(start, end);
}

/** Either end may be null. Includes the display zone, and whether reposts are left out. */
export function formatTimeRange(start, end) {
  const prefix = (start === null && "Until ") || (end === null && "From ") || "";
  const dates = prefix ? formatDateTime(start ?? end) : formatDateTime(start, end);
  return `${prefix}${dates} · ${getTimeZone()}${getParam("reposts") === "false" ? " · without reposts" : ""}`;
}
