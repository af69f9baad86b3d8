// The change in net sentiment between two periods, broken down by segment and by theme.

import { getResource } from "../api.js";
import { h } from "../dom.js";
import { SEGMENTS, capitalize, formatCount, formatSigned } from "../format.js";
import { formatDateTime } from "../time.js";
import {
  renderCard,
  renderEmptyState,
  renderNote,
  renderResource,
  renderTable,
} from "./controls.js";
import { renderNet } from "./indicators.js";

const MAX_GROUP_COUNT = 5;

function renderBreakdown([breakdown, groups]) {
  const formatName = ({ name }) => (breakdown === "segment" ? SEGMENTS[name].name : name);
  const largest = groups
    .toSorted((a, b) => Math.abs(b.contribution) - Math.abs(a.contribution))
    .slice(0, MAX_GROUP_COUNT);
  const columns = [
    [capitalize(breakdown), (group) => h("bdi", formatName(group)), "primary-cell wide"],
    [
      "Posts",
      (group) => `${formatCount(group.previous_posts)} → ${formatCount(group.posts)}`,
      "number nowrap",
    ],
    [
      "Net",
      (group) => [renderNet(group.previous_net), " → ", renderNet(group.net)],
      "number nowrap",
    ],
    ["Effect on net", (group) => renderNet(group.contribution), "number"],
  ];
  return renderTable(columns, largest, formatName);
}

function renderChange([change]) {
  if (change?.total.previous_net == null || change.total.net == null) {
    return renderEmptyState("One of the two periods has no scored posts.");
  }
  const { total, periods, breakdowns, spans_models } = change;
  return h(
    ".stack",
    h(
      "p",
      "Net sentiment went from ",
      renderNet(total.previous_net),
      ` (${formatDateTime(periods.previous_since, periods.since)}) to `,
      renderNet(total.net),
      ` (${formatDateTime(periods.since, periods.until)}), a change of ${formatSigned(total.net - total.previous_net)}.`,
    ),
    Object.entries(breakdowns)
      .filter(([, groups]) => groups.length > 1)
      .map(renderBreakdown),
    spans_models &&
      renderNote(
        "Different models scored these periods, so part of the change may come from the models.",
      ),
  );
}

export function renderNetChangeCard(filter) {
  const changes = getResource("changes", filter, { minIntervalMs: 10_000 });
  const comparison = filter.since
    ? "Against the previous period"
    : "The second half against the first";
  return renderCard("What changed", comparison, renderResource(changes, renderChange, 160));
}
