// All keywords, ranked by volume.

import { getResource } from "../api.js";
import { getAlerts, renderAlertList } from "../components/alerts.js";
import {
  getPageOffset,
  renderBadge,
  renderCard,
  renderPagination,
  renderHeading,
  renderIconButton,
  renderKeywordNotes,
  renderResource,
  renderTable,
} from "../components/controls.js";
import { openEditor } from "../components/editor.js";
import { renderIcon } from "../components/icons.js";
import {
  formatInterval,
  formatReach,
  formatShares,
  getColor,
  getSeriesColor,
  hasInterval,
  renderDelta,
  renderNet,
  renderSentimentBar,
  renderShare,
  renderSparkline,
  renderStat,
} from "../components/indicators.js";
import { renderModelNotice } from "../components/model-notice.js";
import { renderPeriodPicker } from "../components/period-picker.js";
import { renderReportButton } from "../components/report-button.js";
import { getTimeline, renderComparisonChart, renderStepSelect } from "../components/timelines.js";
import { h } from "../dom.js";
import { buildKeywordParams, formatPeriod, getPeriodFilter } from "../filters.js";
import { formatCount, formatQuantity, formatSigned } from "../format.js";
import { buildLink, getParam } from "../router.js";
import { formatDateTime } from "../time.js";
import { renderIngestOptions } from "./welcome.js";

const PAGE_SIZE = 25;
const MAX_CHARTED_KEYWORDS = 7;
const ALERT_COUNT = 4;

const renderSummary = (totals) =>
  h(
    ".stats",
    renderStat(
      "Mentions",
      formatCount(totals.posts),
      `of ${formatQuantity(totals.keyword_count, "keyword")}`,
    ),
    renderStat("Net sentiment", renderNet(totals.net), formatShares(totals)),
    renderStat(
      "Reach",
      formatReach(totals.reach, totals.reach !== null),
      totals.reach === null ? "No post has a follower count" : "Followers, summed over posts",
    ),
    renderStat(
      "Open alerts",
      formatCount(totals.open_alerts),
      totals.open_alerts ? "Still going on" : "Nothing stands out right now",
    ),
  );

function renderKeywordTable(summaries, keywords, chartedNames) {
  const getKeywordColor = ({ name }) =>
    chartedNames.includes(name) ? getSeriesColor(chartedNames.indexOf(name)) : getColor("gap");
  const renderName = ({ keyword, open_alerts }) => [
    h(
      "a.name",
      { href: buildLink("/keyword", buildKeywordParams(keyword, keywords)), dir: "auto" },
      keyword.name,
    ),
    open_alerts > 0 &&
      renderBadge("warning", renderIcon("alert"), formatQuantity(open_alerts, "open alert")),
    !keyword.tracked && renderBadge("", "Not tracked"),
    h("small.truncate", { title: keyword.query }, keyword.query),
  ];
  const renderVolume = ({ totals, trend }) => [
    h("b", formatCount(totals?.posts ?? 0)),
    h("small", renderDelta(trend?.posts_change)),
  ];
  const renderNetCell = ({ totals, trend }) => [
    renderNet(totals?.net),
    h(
      "small",
      hasInterval(totals)
        ? `Corrected: ${formatInterval(totals)}`
        : renderDelta(trend?.net_change, formatSigned),
    ),
  ];
  return renderTable(
    [
      ["Keyword", renderName, "primary-cell"],
      ["Mentions", renderVolume, "number"],
      ["Trend", ({ trend }) => trend && renderSparkline(trend.spark)],
      ["Net sentiment", renderNetCell, "number"],
      ["Sentiment mix", ({ totals }) => renderSentimentBar(totals)],
      [
        "Share of voice",
        ({ keyword, share_of_voice }) => renderShare(share_of_voice, getKeywordColor(keyword)),
      ],
      [
        "",
        ({ keyword }) =>
          renderIconButton("edit", `Edit ${keyword.name}`, () => openEditor(keyword)),
        "action",
      ],
    ],
    summaries,
    (summary) => summary.keyword.name,
  );
}

export function renderOverviewPage({ keywords }) {
  const filter = { ...getPeriodFilter(keywords), project: getParam("project") };
  const offset = getPageOffset(PAGE_SIZE);
  const overview = getResource(
    "overview",
    { ...filter, order: "posts", limit: PAGE_SIZE, offset },
    { maxAgeMs: 60_000 },
  );
  const summaries = overview.data ?? [];
  // Sorted by name, so that colors do not swap when ranks do.
  const chartedNames = summaries
    .slice(0, MAX_CHARTED_KEYWORDS)
    .map(({ keyword }) => keyword.name)
    .sort();
  const trendEnd = summaries.find(({ trend }) => (trend?.posts_change ?? trend?.net_change) != null)
    ?.trend.until;
  const header = [
    renderHeading(
      "Overview",
      formatPeriod(keywords),
      renderPeriodPicker(keywords),
      filter.project && renderReportButton(filter),
      h(
        "button.button.primary",
        { onclick: () => openEditor() },
        renderIcon("plus"),
        "Add a keyword",
      ),
    ),
  ];
  const keywordCard = renderCard(
    "Keywords",
    trendEnd && `Arrows compare the 24 hours up to ${formatDateTime(trendEnd)} with the 24 before`,
    renderResource(overview, () => renderKeywordTable(summaries, keywords, chartedNames)),
    renderPagination(offset, PAGE_SIZE, keywords.length),
    renderKeywordNotes(
      Object.fromEntries(summaries.map(({ keyword, notes }) => [keyword.name, notes])),
    ),
  );
  if (overview.data?.length === 0) return [header, keywordCard];
  if (!keywords.some((keyword) => keyword.last_post)) {
    return [header, keywordCard, h("h2", "Now bring in posts"), renderIngestOptions()];
  }
  const timeline = overview.data
    ? getTimeline({ ...filter, project: null, keyword: chartedNames })
    : overview;
  return [
    header,
    renderResource(
      getResource("overview/totals", filter, { maxAgeMs: 60_000 }),
      renderSummary,
      108,
    ),
    renderModelNotice(
      summaries.map(({ actions }) => actions),
      { project: filter.project },
    ),
    keywordCard,
    h(
      ".columns.wide-left",
      renderCard(
        "Mentions over time",
        [
          summaries.length > MAX_CHARTED_KEYWORDS &&
            `The first ${MAX_CHARTED_KEYWORDS} of the table`,
          renderStepSelect(),
        ],
        renderResource(timeline, (data) => renderComparisonChart(data, chartedNames), 380),
      ),
      renderCard(
        "Latest alerts",
        null,
        renderResource(getAlerts(filter, ALERT_COUNT), (alerts) =>
          renderAlertList(alerts, { showKeyword: true }),
        ),
      ),
    ),
  ];
}
