// The two time charts: one keyword by sentiment, and a comparison of several keywords.

import { getResource } from "../api.js";
import { h } from "../dom.js";
import { buildPostsLink, buildRangeParams } from "../filters.js";
import {
  SENTIMENTS,
  capitalize,
  countScored,
  formatCount,
  formatPercent,
  formatPlatform,
  formatQuantity,
  formatSigned,
} from "../format.js";
import { buildCurrentLink, getParam, updateParams } from "../router.js";
import { formatDuration } from "../time.js";
import { ALERT_TITLES, buildAlertLink } from "./alerts.js";
import {
  canDragToZoom,
  getEnd,
  getMaxBarCount,
  getMidpoint,
  getStart,
  renderChart,
} from "./chart.js";
import { renderEmptyState, renderNote, renderSelect } from "./controls.js";
import { getColor, getSeriesColor, renderLegend, renderSwatch } from "./indicators.js";

const MIN_POSTS_PER_NET_POINT = 20;
const MAX_TOOLTIP_SERIES = 10;
const MAX_BARS_WITH_FIXED_STEP = 1000;
const STEP_SECONDS_OPTIONS = [300, 3600, 6 * 3600, 86_400, 7 * 86_400];
const GAP_LEGEND_ENTRY = [getColor("gap"), "Outage or partial coverage"];
const GAP_FORMATTERS = {
  down: () => "outage, no posts received",
  paused: () => "paused by the daily budget",
  sampled: (gap) => `only ${formatPercent(gap.share)} of posts received`,
  history: () => "loaded as history, incomplete",
  partial: (gap) => `only ${formatPercent(gap.share)} of the feeds were readable`,
  filled: () => "backfilled, without reposts",
};

const getStepSeconds = () => STEP_SECONDS_OPTIONS.find((step) => step === Number(getParam("step")));

export function getTimeline(filter) {
  const step_seconds = getStepSeconds();
  const bars = step_seconds ? MAX_BARS_WITH_FIXED_STEP : getMaxBarCount();
  return getResource("timeline", { ...filter, bars, step_seconds });
}

export const renderStepSelect = () =>
  renderSelect(
    {
      class: "compact",
      "aria-label": "Bucket size",
      value: String(getStepSeconds() ?? ""),
      onchange: ({ target }) => updateParams({ step: target.value }),
    },
    [
      ["", "Automatic buckets"],
      ...STEP_SECONDS_OPTIONS.map((step) => [String(step), `Per ${formatDuration(1000 * step)}`]),
    ],
  );

const isEmpty = (timeline) => !timeline.series.some(({ bars }) => bars.some((bar) => bar.posts));
const overlapsRange = (bar, start, end) =>
  Date.parse(start) < getEnd(bar) && Date.parse(end) > getStart(bar);

const renderTooltipRow = (color, label, ...values) =>
  h(
    ".tooltip-row",
    color && renderSwatch(color),
    h("bdi", label),
    values.map((value) => h("b", value)),
  );

const buildBand = (start, end, fillcolor) => ({
  type: "rect",
  layer: "below",
  x0: Date.parse(start),
  x1: Date.parse(end),
  yref: "paper",
  y0: 0,
  y1: 1,
  fillcolor,
  line: { width: 1, color: fillcolor },
});

/** Markers of alerts that start together are spread out, so that each can be clicked. */
function buildAlertMarkers(alerts, bars, color) {
  const chartStart = getStart(bars[0]);
  const spacing = (getEnd(bars.at(-1)) - chartStart) / getMaxBarCount();
  let nextFreeX = chartStart;
  return alerts.toReversed().map((alert) => {
    const start = Date.parse(alert.started_at);
    const x = Math.min(Math.max(start, nextFreeX), start + 3 * spacing);
    nextFreeX = x + 1.5 * spacing;
    const position = { x: Math.max(x, chartStart), yref: "paper", y: 1, yanchor: "bottom" };
    const appearance = { text: "▼", font: { size: 12, color }, showarrow: false };
    return { ...position, ...appearance, href: buildAlertLink(alert), captureevents: true };
  });
}

/** Only the longest outage is labeled, so that labels never overlap. */
function buildOutageLabels(gaps, bars) {
  const getLength = (range) => getEnd(range) - getStart(range);
  const [longest] = gaps
    .filter((gap) => gap.state === "down")
    .sort((a, b) => getLength(b) - getLength(a));
  if (!longest || getLength(longest) < getLength(bars.at(-1))) return [];
  return [
    {
      text: "Outage",
      x: getMidpoint(longest),
      yref: "paper",
      y: 1,
      yanchor: "top",
      showarrow: false,
    },
  ];
}

function renderGapRows(bar, gaps) {
  const labels = gaps
    .filter((gap) => overlapsRange(bar, gap.start, gap.end))
    .map(
      (gap) => `${formatPlatform(gap.source)}: ${GAP_FORMATTERS[gap.state]?.(gap) ?? gap.state}`,
    );
  return [...new Set(labels)].map((label) => renderTooltipRow(getColor("gap"), label));
}

function renderFooter({ step_seconds, left_out }, legendEntries, clickHint) {
  const step = formatDuration(1000 * step_seconds);
  return [
    h(
      ".chart-footer",
      renderLegend(legendEntries),
      h(
        "span.muted",
        `Mentions per ${step}. `,
        h("span.screen-only", clickHint, canDragToZoom() && " Drag to zoom in."),
      ),
    ),
    getStepSeconds() < step_seconds &&
      renderNote("The period is too long for the selected bucket size. Zoom in to use it."),
    left_out > 0 &&
      renderNote(
        `Counted, but not drawn: ${formatQuantity(left_out, "post")} dated far from all the others.`,
      ),
  ];
}

/** Merges adjacent low-volume bars, whose individual net values are mostly noise. */
function buildNetTrace(bars, color) {
  const scoredCount = bars.reduce((sum, bar) => sum + countScored(bar), 0);
  const minGroupSize = Math.min(MIN_POSTS_PER_NET_POINT, scoredCount / 10);
  const groups = [];
  for (const bar of bars.filter(countScored)) {
    if (!(groups.at(-1)?.size < minGroupSize))
      groups.push({ start: bar.start, size: 0, balance: 0 });
    const group = groups.at(-1);
    group.end = bar.end;
    group.size += countScored(bar);
    group.balance += bar.positive - bar.negative;
  }
  return {
    type: "scatter",
    mode: groups.length > 1 ? "lines" : "markers",
    yaxis: "y2",
    x: groups.map(getMidpoint),
    y: groups.map(({ balance, size }) => balance / size),
    line: { color, width: 1.75 },
  };
}

export function renderSentimentChart(timeline, alerts) {
  if (isEmpty(timeline)) return renderEmptyState("No posts in this period.");
  const [{ keyword, bars, gaps }] = timeline.series;
  const getCount = (bar, layer) =>
    layer === "unscored" ? bar.posts - countScored(bar) : bar[layer];
  const layers = bars.some((bar) => getCount(bar, "unscored"))
    ? [...SENTIMENTS, "unscored"]
    : SENTIMENTS;
  const buildPlot = (resolveColor) => ({
    traces: [
      ...layers.map((layer) => ({
        type: "bar",
        x: bars.map(getMidpoint),
        y: bars.map((bar) => getCount(bar, layer)),
        width: bars.map((bar) => 0.8 * (getEnd(bar) - getStart(bar))),
        marker: { color: resolveColor(getColor(layer)), line: { width: 0 } },
      })),
      buildNetTrace(bars, resolveColor(getColor("text"))),
    ],
    shapes: [
      ...gaps.map((gap) => buildBand(gap.start, gap.end, resolveColor(getColor("gap-soft")))),
      ...alerts.map((alert) =>
        buildBand(alert.started_at, alert.ended_at, resolveColor(getColor("warning-band"))),
      ),
    ],
    annotations: [
      ...buildAlertMarkers(alerts, bars, resolveColor(getColor("warning"))),
      ...buildOutageLabels(gaps, bars),
    ],
  });
  const renderTooltip = (index) => [
    layers
      .toReversed()
      .map((layer) =>
        renderTooltipRow(
          getColor(layer),
          capitalize(layer),
          formatCount(getCount(bars[index], layer)),
        ),
      ),
    renderTooltipRow(null, "Net sentiment", formatSigned(bars[index].net)),
    alerts
      .filter((alert) => overlapsRange(bars[index], alert.started_at, alert.ended_at))
      .map((alert) => renderTooltipRow(getColor("warning"), ALERT_TITLES[alert.kind])),
    renderGapRows(bars[index], gaps),
  ];
  const buildHref = (index) =>
    buildPostsLink({ keyword, ...buildRangeParams(bars[index].start, bars[index].end) });
  const legendEntries = layers.map((layer) => [getColor(layer), capitalize(layer)]);
  if (alerts.length) legendEntries.push([getColor("warning"), "Alert"]);
  if (gaps.length) legendEntries.push(GAP_LEGEND_ENTRY);
  return [
    renderChart({
      timeline,
      label: "Sentiment over time",
      buildPlot,
      renderTooltip,
      buildHref,
      dependencies: alerts,
    }),
    renderFooter(timeline, legendEntries, "Click a bar to read its posts."),
  ];
}

/** `names` lists the charted keywords; a keyword's position in it determines its color. */
export function renderComparisonChart(timeline, names) {
  if (isEmpty(timeline)) return renderEmptyState("No posts in this period.");
  const seriesList = timeline.series.map((series) => ({
    ...series,
    color: getSeriesColor(names.indexOf(series.keyword)),
  }));
  const { bars } = seriesList[0];
  const allGaps = seriesList.flatMap((series) => series.gaps);
  const gaps = [...new Map(allGaps.map((gap) => [gap.start + gap.end + gap.source, gap])).values()];
  const buildPlot = (resolveColor) => ({
    traces: seriesList.flatMap((series) => [
      {
        type: "scatter",
        mode: bars.length > 1 ? "lines" : "markers",
        x: bars.map(getMidpoint),
        y: series.bars.map((bar) => bar.posts),
        line: { color: resolveColor(series.color), width: 2 },
      },
      buildNetTrace(series.bars, resolveColor(series.color)),
    ]),
    shapes: gaps.map((gap) => buildBand(gap.start, gap.end, resolveColor(getColor("gap-soft")))),
    annotations: buildOutageLabels(gaps, bars),
  });
  const renderTooltip = (index) => [
    seriesList
      .toSorted((a, b) => b.bars[index].posts - a.bars[index].posts)
      .slice(0, MAX_TOOLTIP_SERIES)
      .map(({ color, keyword, bars }) =>
        renderTooltipRow(
          color,
          keyword,
          formatCount(bars[index].posts),
          formatSigned(bars[index].net),
        ),
      ),
    renderGapRows(bars[index], gaps),
  ];
  const buildHref = (index) =>
    buildCurrentLink(buildRangeParams(bars[index].start, bars[index].end));
  const legendEntries = seriesList.map(({ color, keyword }) => [color, keyword]);
  if (gaps.length) legendEntries.push(GAP_LEGEND_ENTRY);
  return [
    renderChart({
      timeline,
      label: "Keywords over time",
      buildPlot,
      renderTooltip,
      buildHref,
      dependencies: names,
    }),
    renderFooter(timeline, legendEntries, "Click to open one bucket."),
  ];
}
