// Display formats of numbers and names.

import { state } from "./state.js";

export const MISSING_VALUE = "–";
export const SENTIMENTS = ["negative", "neutral", "positive"];
export const SEGMENTS = {
  regular: { name: "Regular users", singular: "Regular user", range: "Under 500 followers" },
  opinion_leader: { name: "Opinion leaders", singular: "Opinion leader", range: "500 to 5,000" },
  professional: { name: "Professionals", singular: "Professional", range: "Over 5,000" },
  unknown: { name: "Unknown", singular: "Followers unknown", range: "No follower count" },
};
export const SEGMENT_OPTIONS = Object.entries(SEGMENTS).map(([key, { name }]) => [key, name]);

function createNumberFormatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? MISSING_VALUE : format.format(value).replace("-", "−"));
}

const TWO_DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
export const formatCount = createNumberFormatter({ maximumFractionDigits: 0 });
export const formatCompact = createNumberFormatter({
  notation: "compact",
  maximumFractionDigits: 1,
});
export const formatDollars = createNumberFormatter({ style: "currency", currency: "USD" });
export const formatPercent = createNumberFormatter({ style: "percent" });
export const formatGrowth = createNumberFormatter({ style: "percent", signDisplay: "exceptZero" });
export const formatDecimal = createNumberFormatter(TWO_DECIMALS);
export const formatSigned = createNumberFormatter({ ...TWO_DECIMALS, signDisplay: "exceptZero" });

export const formatQuantity = (count, singular, plural = `${singular}s`) =>
  `${formatCount(count)} ${count === 1 ? singular : plural}`;
export const capitalize = (text) => text[0].toUpperCase() + text.slice(1);
export const sumField = (rows, field) => rows.reduce((sum, row) => sum + (row?.[field] ?? 0), 0);
export const countScored = (row) => row.negative + row.neutral + row.positive;

export function formatPlatform(platform) {
  const names = state.server?.platforms ?? {};
  return Object.hasOwn(names, platform) ? names[platform] : capitalize(platform);
}

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

export function formatLanguage(code) {
  return /^[a-z]{2,3}$/.test(code) && code !== "und" ? LANGUAGE_NAMES.of(code) : "Unknown language";
}

/** Approximates the server's Unicode case folding: "STRASSE" equals "Straße". */
export const foldName = (name) =>
  name.trim().replace(/\s+/g, " ").normalize().toUpperCase().toLowerCase();
