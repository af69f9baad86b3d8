// Distinctive terms, top authors and campaigns. Each count links to the posts that it counts.

import { h } from "../dom.js";
import { buildPostsLink } from "../filters.js";
import {
  capitalize,
  formatCompact,
  formatCount,
  formatPercent,
  formatQuantity,
} from "../format.js";
import { formatDateTime } from "../time.js";
import { renderEmptyState, renderNote, renderTable } from "./controls.js";
import { renderNet, renderSentimentBar } from "./indicators.js";

const renderSamplingNote = ({ posts_read, posts_total }) =>
  posts_read < posts_total &&
  renderNote(
    `Found in a sample of ${formatCount(posts_read)} posts, and counted in all ${formatCount(posts_total)}.`,
  );

function renderTermList(terms, sentiment) {
  const maxCount = Math.max(...terms.map(({ posts }) => posts));
  const renderTerm = ({ term, posts, share, search }) =>
    h(
      "a.term",
      {
        key: term,
        href: buildPostsLink({ search, sentiment }),
        title: `${term}: in ${formatPercent(share)} of ${sentiment} posts`,
        style: { "--fill": `${(100 * posts) / maxCount}%` },
      },
      h("bdi.truncate", term),
      h("small", formatCount(posts)),
    );
  return h(
    "section",
    { class: sentiment },
    h("h3", `${capitalize(sentiment)} posts`),
    terms.length
      ? terms.toSorted((a, b) => b.posts - a.posts).map(renderTerm)
      : h("p.muted", "No word stands out."),
  );
}

export const renderTerms = (result) => [
  h(
    ".terms",
    renderTermList(result.negative, "negative"),
    renderTermList(result.positive, "positive"),
  ),
  renderSamplingNote(result),
];

export function renderAuthorTable({ authors }) {
  if (!authors.length) return renderEmptyState("No post in this period names its author.");
  const hasFollowers = authors.some((author) => author.followers != null);
  const hasEngagement = authors.some((author) => author.engagement > 0);
  const renderHandle = ({ author, platform }) =>
    h(
      "a.name.handle",
      { href: buildPostsLink({ author, platform }), title: author, dir: "auto" },
      `@${author}`,
    );
  const columns = [
    ["Author", renderHandle, "primary-cell wide"],
    hasFollowers && ["Followers", (author) => formatCompact(author.followers), "number"],
    hasEngagement && ["Engagement", (author) => formatCompact(author.engagement), "number"],
    ["Posts", (author) => formatCount(author.posts), "number"],
    ["Net", (author) => renderNet(author.net), "number"],
  ];
  return renderTable(columns.filter(Boolean), authors);
}

function renderCampaign({ text, accounts, posts, reposts, first_at, last_at, sentiment, search }) {
  const volume =
    formatQuantity(posts, "post") + (reposts ? ` and ${formatQuantity(reposts, "repost")}` : "");
  const details = [formatQuantity(accounts, "account"), volume, formatDateTime(first_at, last_at)];
  return h(
    "li",
    h(
      "a",
      { href: buildPostsLink({ search }) },
      h("blockquote", { class: sentiment }, h("bdi", text), h("small", details.join(" · "))),
    ),
  );
}

export function renderCampaigns(result) {
  if (!result.campaigns.length) {
    return [
      renderEmptyState("None found: no text was posted by many accounts as their own."),
      renderSamplingNote(result),
    ];
  }
  const renderShares = (label, shares) =>
    h("", h("small", label), renderNet(shares.net), renderSentimentBar(shares));
  return [
    h(
      ".pair",
      renderShares("Net with them", result.with_them),
      renderShares("Net without them", result.without_them),
    ),
    h("ul.quotes", result.campaigns.map(renderCampaign)),
    renderSamplingNote(result),
  ];
}
