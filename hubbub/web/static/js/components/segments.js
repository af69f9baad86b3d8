// One keyword's report by follower segment.

import { h } from "../dom.js";
import { buildPostsLink } from "../filters.js";
import {
  SEGMENTS,
  formatCompact,
  formatCount,
  formatPercent,
  formatQuantity,
  formatSigned,
} from "../format.js";
import { buildLink } from "../router.js";
import { renderEmptyState, renderKeywordNotes, renderNote } from "./controls.js";
import {
  formatInterval,
  hasFollowerCounts,
  hasInterval,
  renderGauge,
  renderMeter,
  renderNet,
  renderSentimentBar,
} from "./indicators.js";

const KNOWN_SEGMENTS = ["regular", "opinion_leader", "professional"];

export function renderLabelLink(row, segment) {
  const action =
    row.labels && row.labels_needed
      ? `Label ${formatCount(row.labels_needed)} more`
      : "Label a sample";
  return h("a.link", { href: buildLink("/label", { segment }) }, `${action} for an interval`);
}

function renderSegmentCard(segment, row) {
  const { name, range } = SEGMENTS[segment];
  const header = h(
    "header",
    h("h2", h("a.name", { href: buildPostsLink({ segment }) }, name)),
    h(".aside", range),
  );
  if (!row)
    return h("section.segment.card", { "aria-label": name }, header, renderEmptyState("No posts."));
  const renderMeasure = (measure, net, share, amount) =>
    h(
      "",
      h("small", `Net by ${measure}`),
      renderNet(net),
      renderMeter(share ?? 0),
      h("small", h("b", formatPercent(share)), ` of ${measure}`),
      h("small", amount),
    );
  return h(
    "section.segment.card",
    { "aria-label": name },
    header,
    h(
      ".pair",
      renderMeasure("posts", row.net, row.share_of_posts, formatQuantity(row.posts, "post")),
      renderMeasure(
        "reach",
        row.net_by_reach,
        row.share_of_reach,
        `${formatCompact(row.reach)} followers`,
      ),
    ),
    renderSentimentBar(row, (sentiment) => buildPostsLink({ segment, sentiment })),
    hasInterval(row)
      ? h(
          "",
          renderGauge(row),
          h("small", "Corrected: ", renderNet(row.corrected_net), ` (95%: ${formatInterval(row)})`),
        )
      : "labels" in row && row.net != null && renderLabelLink(row, segment),
  );
}

function renderUnknownSegmentNote(row, hasOtherSegments) {
  if (!hasOtherSegments)
    return renderNote("No post has a follower count, so segments and reach are unknown.");
  return renderNote(
    h(
      "a.link",
      { href: buildPostsLink({ segment: "unknown" }) },
      formatQuantity(row.posts, "post"),
    ),
    ` came with no follower count, and so with no segment or reach (net ${formatSigned(row.net)}).`,
  );
}

export function renderSegments({ rows, notes }) {
  const findRow = (segment) => rows.find((row) => row.segment === segment);
  const hasSegments = hasFollowerCounts(rows);
  return [
    hasSegments &&
      h(
        ".segments",
        KNOWN_SEGMENTS.map((segment) => renderSegmentCard(segment, findRow(segment))),
      ),
    h(
      ".notes",
      findRow("unknown") && renderUnknownSegmentNote(findRow("unknown"), hasSegments),
      renderKeywordNotes(notes),
    ),
  ];
}
