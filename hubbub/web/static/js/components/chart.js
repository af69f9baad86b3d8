// A time chart with volume above and net sentiment below. Plotly parses markup in its labels, so it
// only receives numbers and constant strings; tooltips and legends are rendered here.

import { h, requestRender } from "../dom.js";
import { buildRangeParams } from "../filters.js";
import { navigateTo, updateParams } from "../router.js";
import {
  DAY_MS,
  HOUR_MS,
  MINUTE_MS,
  formatDate,
  formatDateTime,
  formatDay,
  formatTime,
  formatWeekday,
  getTimeZone,
} from "../time.js";
import { getColor } from "./indicators.js";

const PLOTLY_URL = "/static/vendor/plotly-basic.min.js";
const MARGIN = { l: 40, r: 6, t: 22, b: 26 };
const TICK_STEPS_MS = [5, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE_MS);
const MIN_TICK_SPACING_PX = 90;

let plotlyScript = null;
let activeIndex = null; // the bar under the pointer, or selected with the arrow keys
const plottedNodes = new Set();

function loadPlotly() {
  plotlyScript ??= document.head.appendChild(
    h("script", { src: PLOTLY_URL, onload: requestRender }),
  );
  return window.Plotly;
}

export const getStart = (bar) => Date.parse(bar.start);
export const getEnd = (bar) => Date.parse(bar.end);
export const getMidpoint = (bar) => (getStart(bar) + getEnd(bar)) / 2;

/** The number of bars that are still wide enough to click. */
export const getMaxBarCount = () => (innerWidth < 720 ? 45 : 120);

function setActiveIndex(index) {
  if (index !== activeIndex) requestRender();
  activeIndex = index;
}

/** `buildPlot(resolveColor)` returns Plotly's traces, shapes and annotations; an annotation may have
 *  an `href`. `renderTooltip(index)` and `buildHref(index)` describe one bar. The plot is redrawn
 *  when `timeline` or `dependencies` change. */
export function renderChart({
  timeline,
  label,
  buildPlot,
  renderTooltip,
  buildHref,
  dependencies,
}) {
  const { bars } = timeline.series[0];
  const [start, end] = [getStart(bars[0]), getEnd(bars.at(-1))];
  const toFraction = (timestamp) => (timestamp - start) / (end - start);
  if (!document.querySelector(".chart")) activeIndex = null;
  const activeBar = bars[activeIndex];
  const findBarIndex = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const fraction = (clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r);
    return fraction < 0 ? -1 : bars.findIndex((bar) => toFraction(getEnd(bar)) >= fraction);
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && activeBar) navigateTo(buildHref(activeIndex));
    const index = activeBar ? activeIndex : bars.length;
    const targets = {
      ArrowLeft: index - 1,
      ArrowRight: activeBar ? index + 1 : 0,
      Home: 0,
      End: Infinity,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    setActiveIndex(Math.max(0, Math.min(targets[event.key], bars.length - 1)));
  };
  const onclick = (event) => {
    const index = findBarIndex(event);
    if (index >= 0 && !event.target.closest(".annotation")) navigateTo(buildHref(index));
  };
  const toOffset = (fraction) =>
    `calc(${MARGIN.l}px + (100% - ${MARGIN.l + MARGIN.r}px) * ${fraction})`;
  const [left, right] = activeBar ? [getStart(activeBar), getEnd(activeBar)].map(toFraction) : [];
  return h(
    ".chart",
    {
      tabindex: 0,
      role: "group",
      "aria-label": `${label}. The arrow keys select a bar, and Enter opens it.`,
      onkeydown,
      onclick,
      onpointermove: (event) => setActiveIndex(findBarIndex(event)),
      onpointerleave: () => setActiveIndex(null),
      onblur: () => setActiveIndex(null),
    },
    activeBar &&
      h(".cursor", { style: { left: toOffset(left), right: `calc(100% - ${toOffset(right)})` } }),
    h(".plot", { draw: (node) => drawPlot(node, timeline, buildPlot, dependencies) }),
    h(
      ".tooltip",
      {
        "aria-live": "polite",
        class: left > 0.5 && "align-left",
        style: activeBar && { "--offset": toOffset(left > 0.5 ? left : right) },
      },
      activeBar && [h("strong", formatBarRange(activeBar, timeline)), renderTooltip(activeIndex)],
    ),
  );
}

function formatBarRange(bar, timeline) {
  const hasWholeDays = timeline.step_seconds * 1000 >= DAY_MS;
  return hasWholeDays ? formatDate(bar.start, getEnd(bar) - 1) : formatDateTime(bar.start, bar.end);
}

function drawPlot(node, timeline, buildPlot, dependencies) {
  const Plotly = loadPlotly();
  const { color } = getComputedStyle(node);
  const cacheKey = JSON.stringify([timeline, dependencies, node.clientWidth, color, getTimeZone()]);
  if (!Plotly || node.cacheKey === cacheKey || matchMedia("print").matches) return;
  for (const other of plottedNodes) {
    if (!other.isConnected && plottedNodes.delete(other)) Plotly.purge(other);
  }
  // Plotly cannot read CSS variables, so the browser resolves them.
  const resolveColor = (cssColor) => {
    node.style.outlineColor = cssColor;
    return getComputedStyle(node).outlineColor;
  };
  const { traces, shapes = [], annotations = [] } = buildPlot(resolveColor);
  Object.assign(node, {
    cacheKey,
    bars: timeline.series[0].bars,
    hrefs: annotations.map(({ href }) => href),
  });
  const layout = buildLayout(node, timeline, resolveColor);
  Object.assign(layout, { shapes, annotations: [...annotations, ...layout.annotations] });
  Plotly.react(node, traces, layout, {
    displayModeBar: false,
    doubleClick: false,
    showTips: false,
  });
  // With a viewBox, print.css can scale the plot to the width of the paper.
  node.style.setProperty("--aspect-ratio", layout.width / layout.height);
  for (const svg of node.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
  }
  if (plottedNodes.has(node)) return;
  plottedNodes.add(node);
  node.on("plotly_clickannotation", ({ index }) => navigateTo(node.hrefs[index]));
  node.on("plotly_relayout", (update) =>
    zoomToRange(node, update["xaxis.range[0]"], update["xaxis.range[1]"]),
  );
}

function zoomToRange(node, start, end) {
  if (start === undefined) return;
  node.cacheKey = null;
  const bars = node.bars.filter((bar) => getEnd(bar) > start && getStart(bar) < end);
  if (bars.length) updateParams(buildRangeParams(bars[0].start, bars.at(-1).end));
}

function buildLayout(node, timeline, resolveColor) {
  const { bars } = timeline.series[0];
  const yAxis = {
    fixedrange: true,
    gridcolor: resolveColor(getColor("line")),
    zerolinecolor: resolveColor(getColor("line-strong")),
  };
  const hasLowVolume = timeline.series.every(({ bars }) => bars.every((bar) => bar.posts < 5));
  return {
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { ...MARGIN, pad: 4, autoexpand: false },
    font: {
      family: getComputedStyle(node).fontFamily,
      size: 11.5,
      color: resolveColor(getColor("muted")),
    },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    hovermode: false,
    dragmode: canDragToZoom() && "zoom",
    barmode: "stack",
    xaxis: {
      anchor: "y2",
      range: [getStart(bars[0]), getEnd(bars.at(-1))],
      showgrid: false,
      zeroline: false,
      tickangle: 0,
      ...buildTicks(timeline, node.clientWidth / MIN_TICK_SPACING_PX),
    },
    yaxis: {
      ...yAxis,
      domain: [0.38, 1],
      rangemode: "tozero",
      nticks: 5,
      tickformat: "~s",
      ...(hasLowVolume && { dtick: 1 }),
    },
    yaxis2: {
      ...yAxis,
      domain: [0, 0.27],
      range: [-1.05, 1.05],
      tickvals: [-1, 0, 1],
      ticktext: ["−1", "0", "+1"],
    },
    annotations: [
      {
        text: "Net sentiment",
        xref: "paper",
        yref: "paper",
        x: 0,
        y: 0.27,
        xanchor: "left",
        yanchor: "bottom",
        showarrow: false,
      },
    ],
  };
}

export const canDragToZoom = () => matchMedia("(hover: hover)").matches;

/** Aligns ticks to the display zone; Plotly has no time zone support. */
function buildTicks({ series, step_seconds }, maxCount) {
  const starts = series[0].bars.map(getStart);
  const lengthMs = getEnd(series[0].bars.at(-1)) - starts[0];
  const stepMs = TICK_STEPS_MS.find(
    (step) => step >= lengthMs / maxCount && step % (step_seconds * 1000) === 0,
  );
  const getTimeOfDay = (timestamp) => {
    const [hours, minutes] = formatTime(timestamp).split(":");
    return hours * HOUR_MS + minutes * MINUTE_MS;
  };
  const aligned = starts.filter((timestamp) => getTimeOfDay(timestamp) % (stepMs ?? DAY_MS) === 0);
  const tickvals = aligned.filter(
    (_, index) => stepMs || index % Math.ceil(aligned.length / maxCount) === 0,
  );
  const formatMidnight =
    lengthMs > 300 * DAY_MS ? formatDate : lengthMs > 14 * DAY_MS ? formatDay : formatWeekday;
  return {
    tickvals,
    ticktext: tickvals.map((timestamp) =>
      (getTimeOfDay(timestamp) ? formatTime : formatMidnight)(timestamp),
    ),
  };
}
