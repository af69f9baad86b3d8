// The alert list. Each alert links to its posts.

import { getResource, requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { buildRangeParams, buildTermQuery } from "../filters.js";
import { SEGMENTS, formatQuantity } from "../format.js";
import { buildLink } from "../router.js";
import { formatDateTime } from "../time.js";
import { renderBadge, renderEmptyState, showToast } from "./controls.js";
import { renderIcon } from "./icons.js";

export const ALERT_TITLES = {
  volume: "Spike in volume",
  negative: "Turning negative",
  reach: "Negative post with wide reach",
};

// Attribution is expensive, so the API includes it for the newest alert and others load on demand.
const attributedAlerts = new Map();

export const getAlerts = (filter, limit) =>
  getResource("alerts", { ...filter, limit }, { minIntervalMs: 3000, maxAgeMs: 60_000 });

/** An alert is computed on all of a keyword's posts, so the link drops the page's other filters. */
export const buildAlertLink = (alert, overrides = {}) =>
  buildLink("/posts", {
    keyword: alert.keyword,
    ...buildRangeParams(alert.started_at, alert.ended_at),
    reposts: null,
    sentiment: alert.kind === "volume" ? null : "negative",
    order: "reach",
    ...overrides,
  });

export function renderAlertList(alerts, { showKeyword = false } = {}) {
  if (!alerts.length) return renderEmptyState("No alerts in this period.");
  return h(
    "ul.alerts",
    alerts.map((alert, index) => renderAlert(alert, showKeyword, index === 0)),
  );
}

async function loadAttribution({ id, keyword, started_at }) {
  const range = buildRangeParams(started_at, Date.parse(started_at) + 1000);
  try {
    const params = { keyword, ...range, explained: Object.keys(ALERT_TITLES).length };
    const alert = (await requestJson("alerts", { params })).find((alert) => alert.id === id);
    if (alert) attributedAlerts.set(id, alert);
  } catch (error) {
    showToast(error.message);
  }
  requestRender();
}

function renderAlert(alert, showKeyword, isNewest) {
  const attribution = isNewest ? alert : attributedAlerts.get(alert.id);
  const segment =
    alert.kind !== "reach" &&
    attribution?.began_in !== "unknown" &&
    SEGMENTS[attribution?.began_in];
  return h(
    "li",
    { key: alert.id },
    renderIcon("alert"),
    h(
      "",
      h(
        "h3",
        h("a", { href: buildAlertLink(alert) }, ALERT_TITLES[alert.kind]),
        alert.open && renderBadge("warning", "Open"),
      ),
      h("p", alert.summary),
      h(
        "p.muted.small",
        showKeyword && [h("bdi", alert.keyword), " · "],
        formatDateTime(alert.started_at, alert.ended_at),
        segment && ` · began with ${segment.name.toLowerCase()}`,
      ),
      attribution
        ? renderAttribution(attribution)
        : h("button.link", { onclick: () => loadAttribution(alert) }, "What drove it?"),
    ),
  );
}

function renderAttribution(alert) {
  const [topPost] = alert.top_posts;
  const renderDriver = (term) => {
    const filter = term.startsWith("@")
      ? { author: term.slice(1) }
      : { search: buildTermQuery(term) };
    return h("a.chip", { href: buildAlertLink(alert, filter), dir: "auto" }, term);
  };
  const renderTheme = (theme) =>
    h("a.chip", { href: buildAlertLink(alert, { theme }), dir: "auto" }, `Theme: ${theme}`);
  return [
    alert.themes.length > 0 && h(".chips", alert.themes.map(renderTheme)),
    alert.drivers.length > 0 && h(".chips", alert.drivers.map(renderDriver)),
    topPost &&
      h(
        "blockquote",
        h("bdi", topPost.text),
        topPost.reposts > 0 && h("small", formatQuantity(topPost.reposts, "repost")),
      ),
  ];
}
