// Selected keywords over time, by share of voice, and by segment.

import { getResource } from "../api.js";
import {
  renderCard,
  renderHeading,
  renderKeywordNotes,
  renderResource,
  renderSelect,
  renderTable,
} from "../components/controls.js";
import { openEditor } from "../components/editor.js";
import { renderIcon } from "../components/icons.js";
import {
  formatInterval,
  formatReach,
  getColor,
  getSeriesColor,
  hasFollowerCounts,
  hasInterval,
  renderNet,
  renderSentimentBar,
  renderShare,
  renderSwatch,
} from "../components/indicators.js";
import { renderModelNotice } from "../components/model-notice.js";
import { renderPeriodPicker } from "../components/period-picker.js";
import { renderReportButton } from "../components/report-button.js";
import { getTimeline, renderComparisonChart, renderStepSelect } from "../components/timelines.js";
import { h } from "../dom.js";
import { buildKeywordParams, formatPeriod, getPeriodFilter } from "../filters.js";
import {
  MISSING_VALUE,
  SEGMENTS,
  foldName,
  formatCount,
  formatPercent,
  sumField,
} from "../format.js";
import {
  buildCurrentLink,
  buildLink,
  getParamValues,
  replaceParams,
  updateParams,
} from "../router.js";

const DEFAULT_KEYWORD_COUNT = 4;
const MAX_KEYWORD_COUNT = 20;
const EMPTY_TOTALS = { posts: 0, negative: 0, neutral: 0, positive: 0, reach: 0, net: null };

function getSelectedKeywords(keywords) {
  const foldedNames = new Set(getParamValues("compare").map(foldName));
  const selected = keywords.filter(({ name }) => foldedNames.has(foldName(name)));
  if (selected.length) return selected.slice(0, MAX_KEYWORD_COUNT);
  const defaults = keywords
    .toSorted((a, b) => !a.last_post - !b.last_post)
    .slice(0, DEFAULT_KEYWORD_COUNT);
  replaceParams({ compare: defaults.map(({ name }) => name) });
  return keywords.filter((keyword) => defaults.includes(keyword));
}

/** One entry for each selected keyword, including those with no posts in the period. */
const buildEntries = (rows, selected) =>
  selected.map((keyword, index) => {
    const segmentRows = rows.filter((row) => row.keyword === keyword.name);
    return {
      ...(segmentRows.find((row) => row.segment === "all") ?? EMPTY_TOTALS),
      name: keyword.name,
      color: getSeriesColor(index),
      linkParams: buildKeywordParams(keyword, selected),
      isReachKnown: !segmentRows.length || hasFollowerCounts(segmentRows),
      segmentRows,
    };
  });

const NAME_COLUMN = [
  "Keyword",
  ({ name, color, linkParams }) =>
    h("a.name", { href: buildLink("/keyword", linkParams) }, renderSwatch(color), h("bdi", name)),
  "primary-cell",
];

const renderNetCell = (row) => [
  renderNet(row.net),
  hasInterval(row) && h("small", `Corrected: ${formatInterval(row)}`),
];

function renderVoiceTable(entries) {
  const renderShareCell = (entry, field) => {
    const total = sumField(entries, field);
    return renderShare(total ? entry[field] / total : null, entry.color);
  };
  return renderTable(
    [
      NAME_COLUMN,
      ["Mentions", (entry) => formatCount(entry.posts), "number"],
      ["Share of posts", (entry) => renderShareCell(entry, "posts")],
      ["Reach", (entry) => formatReach(entry.reach, entry.isReachKnown), "number"],
      [
        "Share of reach",
        (entry) => (entry.isReachKnown ? renderShareCell(entry, "reach") : "Unknown"),
      ],
      ["Net sentiment", renderNetCell, "number"],
      ["Sentiment mix", (entry) => renderSentimentBar(entry)],
    ],
    entries,
    (entry) => entry.name,
  );
}

function renderSegmentCell(entry, segment) {
  const row = entry.segmentRows.find((row) => row.segment === segment);
  if (!row) return MISSING_VALUE;
  const hasReach = entry.reach > 0 && segment !== "unknown";
  return [
    h("a", { href: buildLink("/posts", { ...entry.linkParams, segment }) }, renderNetCell(row)),
    h(
      "small",
      `${formatPercent(row.posts / entry.posts)} of posts`,
      hasReach && `, ${formatPercent(row.reach / entry.reach)} of reach`,
    ),
  ];
}

function renderReport({ rows, notes }, selected) {
  const entries = buildEntries(rows, selected);
  const segmentColumns = Object.entries(SEGMENTS)
    .filter(([segment]) => rows.some((row) => row.segment === segment))
    .map(([segment, { name }]) => [name, (entry) => renderSegmentCell(entry, segment)]);
  return [
    renderCard(
      "Share of voice",
      entries.length > 1 && `Among these ${entries.length}`,
      renderVoiceTable(entries),
      renderKeywordNotes(notes),
    ),
    hasFollowerCounts(rows) &&
      renderCard(
        "Segments",
        "Net sentiment by follower segment",
        renderTable([NAME_COLUMN, ...segmentColumns], entries, (entry) => entry.name),
      ),
  ];
}

/** Toggles for every keyword or, if there are many, for the selected ones and a menu of the rest. */
function renderKeywordToggles(keywords, selectedNames) {
  const renderToggle = (name) => {
    const index = selectedNames.indexOf(name);
    const names = index < 0 ? [...selectedNames, name] : selectedNames.toSpliced(index, 1);
    return h(
      "a.chip.toggle",
      {
        href: buildCurrentLink({ compare: names.length ? names : selectedNames }),
        "aria-current": index >= 0,
      },
      renderSwatch(index < 0 ? getColor("gap") : getSeriesColor(index)),
      h("bdi", name),
    );
  };
  const names = keywords.map(({ name }) => name);
  if (names.length <= MAX_KEYWORD_COUNT) return names.map(renderToggle);
  const onchange = ({ target }) => updateParams({ compare: [...selectedNames, target.value] });
  const options = names.filter((name) => !selectedNames.includes(name)).map((name) => [name, name]);
  return [
    selectedNames.map(renderToggle),
    selectedNames.length < MAX_KEYWORD_COUNT &&
      h(
        "span",
        renderSelect({ "aria-label": "Add to the comparison", onchange }, [
          ["", "Add…"],
          ...options,
        ]),
      ),
  ];
}

export function renderComparePage({ keywords }) {
  const selected = getSelectedKeywords(keywords);
  const names = selected.map(({ name }) => name);
  const filter = { ...getPeriodFilter(selected), keyword: names };
  const report = getResource("report", filter);
  return [
    renderHeading(
      "Compare",
      formatPeriod(selected),
      renderPeriodPicker(selected),
      renderReportButton(filter),
    ),
    h(
      ".filters",
      { role: "group", "aria-label": "Keywords to compare" },
      renderKeywordToggles(keywords, names),
      keywords.length < 2 &&
        h(
          "button.link",
          { onclick: () => openEditor() },
          renderIcon("plus"),
          "Add a rival to compare with",
        ),
    ),
    renderModelNotice(report.data?.actions, { keyword: names }),
    renderCard(
      "Mentions over time",
      renderStepSelect(),
      renderResource(getTimeline(filter), (data) => renderComparisonChart(data, names), 380),
    ),
    renderResource(report, (data) => renderReport(data, selected), 240),
  ];
}
