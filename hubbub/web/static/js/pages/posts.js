// Search, filter, correct and export a keyword's posts.

import { buildUrl, getResource } from "../api.js";
import { renderHeading, renderMenu, renderSelect, renderTabs } from "../components/controls.js";
import { countExcluded, renderExcludedList } from "../components/excluded-list.js";
import { renderIcon } from "../components/icons.js";
import { renderKeywordTitle } from "../components/keyword-title.js";
import { renderPeriodPicker } from "../components/period-picker.js";
import { renderPostList } from "../components/post-list.js";
import { renderFilterChip, renderOperatorHint, renderSearchBox } from "../components/search.js";
import { h } from "../dom.js";
import { formatPeriod, getKeywordFilter } from "../filters.js";
import {
  SEGMENT_OPTIONS,
  SENTIMENTS,
  capitalize,
  formatCount,
  formatLanguage,
  formatPlatform,
} from "../format.js";
import { buildCurrentLink, buildLink, getParam, pickParams, updateParams } from "../router.js";

const FILTER_PARAMS = [
  "search",
  "theme",
  "sentiment",
  "segment",
  "lang",
  "platform",
  "author",
  "emotion",
  "corrected",
];
const EXPORT_FORMATS = [
  ["CSV", "For a spreadsheet", { format: "csv" }],
  ["JSON Lines", "For scripts", { format: "jsonl" }],
  ["Parquet", "For analysis", { format: "parquet" }],
  ["Ids only", "For sharing under X's terms", { format: "csv", ids_only: true }],
];

function renderSentimentTabs(counts) {
  const buildTab = (sentiment, label, count) => ({
    label: [label, count != null && h("small", formatCount(count))],
    href: buildCurrentLink({ sentiment }),
    isCurrent: getParam("sentiment") === sentiment,
  });
  const hasUnscored = counts?.unscored > 0 || getParam("sentiment") === "unscored";
  const sentiments = hasUnscored ? [...SENTIMENTS, "unscored"] : SENTIMENTS;
  return renderTabs("Sentiment", [
    buildTab(null, "All", counts?.posts),
    ...sentiments.map((sentiment) =>
      buildTab(sentiment, capitalize(sentiment), counts?.[sentiment]),
    ),
  ]);
}

function renderParamSelect(name, label, defaultLabel, options) {
  const attributes = {
    "aria-label": label,
    class: getParam(name) && "selected",
    value: getParam(name) ?? "",
    onchange: ({ target }) => updateParams({ [name]: target.value }),
  };
  return renderSelect(attributes, [["", defaultLabel], ...options]);
}

/** Options for the stored `values` of a column, and for the value in the URL. */
const buildFacetOptions = (name, values = [], format) =>
  [...new Set([...values, getParam(name)])]
    .filter(Boolean)
    .map((value) => [value, format(value)])
    .sort((a, b) => a[1].localeCompare(b[1]));

function renderFilterSelects(keyword) {
  const facets = getResource(
    "posts/facets",
    { keyword: keyword.name },
    { minIntervalMs: 10_000 },
  ).data;
  return [
    renderParamSelect("segment", "Segment", "Any segment", SEGMENT_OPTIONS),
    renderParamSelect(
      "lang",
      "Language",
      "Any language",
      buildFacetOptions("lang", facets?.languages, formatLanguage),
    ),
    renderParamSelect(
      "platform",
      "Platform",
      "Any platform",
      buildFacetOptions("platform", facets?.platforms, formatPlatform),
    ),
    renderParamSelect("corrected", "Labeled by", "Any label", [["true", "Corrected only"]]),
    renderParamSelect("order", "Order", "Newest first", [
      ["reach", "Most followers"],
      ["engagement", "Most engagement"],
    ]),
  ];
}

function renderExportMenu(filter) {
  const links = EXPORT_FORMATS.map(([name, purpose, params]) =>
    h(
      "a",
      { href: buildUrl("/api/export", { ...filter, ...params }), download: true },
      name,
      h("small", purpose),
    ),
  );
  return renderMenu(h("summary.button", renderIcon("download"), "Export"), h(".menu-items", links));
}

function renderExcludedLink(keyword) {
  const counts = getResource(
    "exclusions",
    { keyword: keyword.name, limit: 1 },
    { minIntervalMs: 3000 },
  ).data?.counts;
  return h(
    "a.button",
    { href: buildLink("/posts", { view: "excluded" }) },
    "Excluded",
    counts && h("small", formatCount(countExcluded(counts))),
  );
}

const renderExcludedView = (keywords, keyword) => [
  renderHeading(
    renderKeywordTitle(keywords, keyword, "Excluded posts"),
    "They count in no total, in any period. Restoring one keeps its corrections.",
    h("a.button", { href: buildLink("/posts") }, "Back to posts"),
  ),
  renderExcludedList(keyword),
];

export function renderPostsPage({ keywords, keyword }) {
  if (getParam("view") === "excluded") return renderExcludedView(keywords, keyword);
  const filter = { ...getKeywordFilter(keyword), ...pickParams(FILTER_PARAMS) };
  const counts = getResource("posts/count", { ...filter, sentiment: null }).data;
  return [
    renderHeading(
      renderKeywordTitle(keywords, keyword, "Posts"),
      formatPeriod([keyword]),
      renderPeriodPicker([keyword]),
      renderExcludedLink(keyword),
      renderExportMenu(filter),
    ),
    h(".filters", { role: "search" }, renderSearchBox(), renderSentimentTabs(counts)),
    h(
      ".filters",
      renderFilterSelects(keyword),
      renderFilterChip("author", "@"),
      renderFilterChip("theme", "Theme: "),
      renderFilterChip("emotion", "Emotion: "),
      FILTER_PARAMS.some(getParam) && h("a.link", { href: buildLink("/posts") }, "Clear filters"),
    ),
    h(".notes", renderOperatorHint(getParam("search"))),
    renderPostList(keyword, { ...filter, order: getParam("order") }),
  ];
}
