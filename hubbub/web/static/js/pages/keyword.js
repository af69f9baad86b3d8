// One keyword: its sentiment over time and by segment, with alerts and drivers.

import { getResource } from "../api.js";
import { getAlerts, renderAlertList } from "../components/alerts.js";
import {
  renderCard,
  renderEmptyState,
  renderHeading,
  renderKeywordNotes,
  renderResource,
  renderSelect,
} from "../components/controls.js";
import { renderAuthorTable, renderCampaigns, renderTerms } from "../components/drivers.js";
import { openEditor } from "../components/editor.js";
import { renderEmotions, renderTopPosts } from "../components/engagement.js";
import { renderIcon } from "../components/icons.js";
import {
  formatInterval,
  formatReach,
  formatShares,
  hasFollowerCounts,
  hasInterval,
  renderNet,
  renderStat,
} from "../components/indicators.js";
import { renderKeywordTitle } from "../components/keyword-title.js";
import { renderModelNotice } from "../components/model-notice.js";
import { renderNetChangeCard } from "../components/net-change.js";
import { renderPeriodPicker } from "../components/period-picker.js";
import { renderReportButton } from "../components/report-button.js";
import { renderFilterChip, renderOperatorHint, renderSearchBox } from "../components/search.js";
import { renderLabelLink, renderSegments } from "../components/segments.js";
import { getTimeline, renderSentimentChart, renderStepSelect } from "../components/timelines.js";
import { h } from "../dom.js";
import { NO_TIME_RANGE, buildPostsLink, formatPeriod, getKeywordFilter } from "../filters.js";
import { formatCount, formatQuantity, formatSigned } from "../format.js";
import { buildLink, getParam, updateParams } from "../router.js";
import { KEYWORD_CARDS } from "./cards.js";
import { renderIngestOptions } from "./welcome.js";

const MAX_ALERT_COUNT = 200;
const TOP_POST_COUNT = 4;
const TOP_POST_PARAMS = { order: "engagement" };
// For endpoints that read thousands of posts.
const SLOW_REFRESH = { minIntervalMs: 10_000 };

function renderSummary({ rows }) {
  const totals = rows.find((row) => row.segment === "all");
  const isReachKnown = hasFollowerCounts(rows);
  return h(
    ".stats",
    renderStat(
      "Mentions",
      h("a", { href: buildPostsLink() }, formatCount(totals.posts)),
      totals.unscored ? `${formatCount(totals.unscored)} in languages not scored` : "All scored",
    ),
    renderStat("Net sentiment", renderNet(totals.net), formatShares(totals)),
    renderStat(
      "Corrected net",
      renderNet(totals.corrected_net),
      hasInterval(totals)
        ? `95%: ${formatInterval(totals)}, from ${formatQuantity(totals.labels, "label")}`
        : totals.net != null && !isSubsetSelected() && renderLabelLink(totals),
    ),
    renderStat(
      "Reach",
      formatReach(totals.reach, isReachKnown),
      isReachKnown
        ? totals.net_by_reach != null &&
            `Net weighted by reach: ${formatSigned(totals.net_by_reach)}`
        : "No post has a follower count",
    ),
  );
}

const isSubsetSelected = () => Boolean(getParam("search") || getParam("theme"));

/** The select shows the order that the server used, which is by posts if the measure is unknown. */
function renderAuthorCard(filter) {
  const authors = getResource("authors", { ...filter, order: getParam("authors") }, SLOW_REFRESH);
  const value = authors.data?.ranked_by ?? getParam("authors") ?? "reach";
  const onchange = ({ target }) => updateParams({ authors: target.value }, { replace: true });
  const options = ["reach", "engagement", "posts"].map((order) => [order, `By ${order}`]);
  return renderCard(
    "Top authors",
    renderSelect({ class: "compact", "aria-label": "Rank authors", value, onchange }, options),
    renderResource(authors, renderAuthorTable, 200),
  );
}

function renderEmptyPeriod(report) {
  const href = buildLink("/keyword", { ...NO_TIME_RANGE, reposts: null });
  return [
    h(
      ".card",
      renderEmptyState(
        `No ${isSubsetSelected() ? "matching " : ""}posts in this period. `,
        h("a.link", { href }, "Show all"),
      ),
    ),
    renderKeywordNotes(report.notes),
  ];
}

function renderDashboard(keyword) {
  const filter = getKeywordFilter(keyword);
  const report = getResource("report", filter);
  if (report.data?.rows.length === 0) return renderEmptyPeriod(report.data);
  if (report.error && !report.data) return renderResource(report);
  const alerts = getAlerts({ ...filter, search: null, theme: null }, MAX_ALERT_COUNT);
  const renderSlowResource = (path, params, render) =>
    renderResource(getResource(path, { ...filter, ...params }, SLOW_REFRESH), render, 200);
  return [
    renderResource(report, renderSummary, 108),
    renderModelNotice(report.data?.actions, { keyword: keyword.name }),
    renderCard(
      "Sentiment over time",
      renderStepSelect(),
      renderResource(
        getTimeline(filter),
        (data) => renderSentimentChart(data, alerts.data ?? []),
        357,
      ),
    ),
    renderResource(report, renderSegments, 200),
    KEYWORD_CARDS.map((render) => render({ keyword, filter })),
    renderNetChangeCard(filter),
    h(
      ".columns",
      renderCard(
        "Alerts",
        isSubsetSelected() && "Of all the keyword's posts",
        renderResource(alerts, renderAlertList, 200),
      ),
      renderCard(
        "What people talk about",
        "Posts with each word",
        renderSlowResource("topics", {}, renderTerms),
      ),
    ),
    h(
      ".columns",
      renderCard(
        "Top posts",
        h("a.link", { href: buildPostsLink(TOP_POST_PARAMS) }, "By engagement"),
        renderSlowResource("posts", { ...TOP_POST_PARAMS, limit: TOP_POST_COUNT }, renderTopPosts),
      ),
      renderCard(
        "Emotions",
        "Share of scored posts",
        renderSlowResource("emotions", {}, renderEmotions),
      ),
    ),
    h(
      ".columns",
      renderAuthorCard(filter),
      renderCard(
        "Copy-and-paste campaigns",
        null,
        renderSlowResource("campaigns", {}, renderCampaigns),
      ),
    ),
  ];
}

export const renderKeywordPage = ({ keywords, keyword }) => [
  renderHeading(
    renderKeywordTitle(keywords, keyword),
    formatPeriod([keyword]),
    renderPeriodPicker([keyword]),
    keyword.last_post && renderReportButton(getKeywordFilter(keyword)),
    h("button.button", { onclick: () => openEditor(keyword) }, renderIcon("edit"), "Edit"),
  ),
  keyword.last_post
    ? [
        h(".filters", { role: "search" }, renderSearchBox(), renderFilterChip("theme", "Theme: ")),
        h(".notes", { key: "hint" }, renderOperatorHint(getParam("search"))),
        renderDashboard(keyword),
      ]
    : [h("h2", "Now bring in posts"), renderIngestOptions()],
];
