// Compact visualizations of numbers. Each has a value or label, so color is never the only cue.

import { h } from "../dom.js";
import {
  SENTIMENTS,
  capitalize,
  countScored,
  formatCompact,
  formatGrowth,
  formatPercent,
  formatSigned,
} from "../format.js";

const MIN_VISIBLE_CHANGE = 0.005;
const PALETTE_SIZE = 7;
const GOLDEN_ANGLE_DEGREES = 137.5;

/** The CSS color of a variable in base.css. */
export const getColor = (name) => `var(--${name})`;

/** A distinct CSS color for each position in a chart. */
export const getSeriesColor = (index) =>
  index < PALETTE_SIZE
    ? getColor(`series-${index}`)
    : `hsl(${(index * GOLDEN_ANGLE_DEGREES) % 360} 55% ${index % 2 ? 42 : 60}%)`;

function getNetClass(net) {
  if (Math.abs(net ?? 0) < MIN_VISIBLE_CHANGE) return "neutral";
  return net > 0 ? "positive" : "negative";
}

export const renderNet = (net) => h("span.net", { class: getNetClass(net) }, formatSigned(net));
export const renderSwatch = (color) => h("span.swatch", { style: { background: color } });

/** `entries` are `[color, label]` pairs. */
export const renderLegend = (entries) =>
  h(
    ".legend",
    entries.map(([color, label]) => h("span", renderSwatch(color), h("bdi", label))),
  );

export const renderStat = (label, value, detail) =>
  h(".stat", h("span.muted", label), h("strong", value), h("small", detail));

/** Whether any of a keyword's report `rows` has posts with a follower count. */
export const hasFollowerCounts = (rows) =>
  rows.some(({ segment, posts }) => posts > 0 && segment !== "all" && segment !== "unknown");

export const formatReach = (reach, isKnown) => (isKnown ? formatCompact(reach) : "Unknown");

export function formatShares(row) {
  const scoredCount = countScored(row);
  if (!scoredCount) return null;
  return `${formatPercent(row.positive / scoredCount)} positive, ${formatPercent(row.negative / scoredCount)} negative`;
}

export function renderDelta(delta, format = formatGrowth) {
  if (delta == null) return null;
  const arrow = Math.abs(delta) < MIN_VISIBLE_CHANGE ? "" : delta > 0 ? "↑ " : "↓ ";
  return h("span.delta", arrow, format(delta));
}

/** A stacked bar of a row's sentiment shares. With `buildHref(sentiment)`, each part is a link. */
export function renderSentimentBar(row, buildHref) {
  const scoredCount = row ? countScored(row) : 0;
  const parts = SENTIMENTS.filter((sentiment) => scoredCount && row[sentiment]).map((sentiment) => {
    const share = row[sentiment] / scoredCount;
    const title = `${capitalize(sentiment)}: ${formatPercent(share)}`;
    const attributes = { class: sentiment, title, style: { "flex-grow": 100 * share } };
    if (!buildHref) return h("span", attributes);
    return h(
      "a",
      { ...attributes, href: buildHref(sentiment), "aria-label": title },
      h("span", formatPercent(share)),
    );
  });
  const label = parts.map((part) => part.title).join(", ") || "Nothing scored";
  return h(
    ".sentiment-bar",
    buildHref ? { class: "tall" } : { role: "img", "aria-label": label },
    parts,
  );
}

export const renderMeter = (share, color = getColor("accent")) =>
  h(".meter", h("span", { style: { width: `${100 * share}%`, background: color } }));

export const renderShare = (share, color) =>
  h(".share", renderMeter(share ?? 0, color), formatPercent(share));

export function renderSparkline(values) {
  const maxValue = Math.max(...values, 1);
  const points = (values.length > 1 ? values : [0, ...values]).map(
    (value, index, { length }) => `${(100 * index) / (length - 1)} ${29 - (27 * value) / maxValue}`,
  );
  return h(
    "svg.sparkline",
    { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true },
    h("path.area", { d: `M0 30L${points.join("L")}L100 30z` }),
    h("path.line", { d: `M${points.join("L")}` }),
  );
}

export const hasInterval = (row) => row?.corrected_low != null;
export const formatInterval = (row) =>
  `${formatSigned(row.corrected_low)} to ${formatSigned(row.corrected_high)}`;

/** A scale from −1 to +1 with the corrected net, its interval, and a tick at the model's net. */
export function renderGauge(row) {
  const getOffset = (net) => `${50 * (net + 1)}%`;
  const width = `${50 * (row.corrected_high - row.corrected_low)}%`;
  return h(
    ".gauge",
    { "aria-hidden": true },
    hasInterval(row) &&
      h("span.interval", { style: { left: getOffset(row.corrected_low), width } }),
    row.net != null && h("span.tick", { style: { left: getOffset(row.net) } }),
    hasInterval(row) && h("span.point", { style: { left: getOffset(row.corrected_net) } }),
  );
}
