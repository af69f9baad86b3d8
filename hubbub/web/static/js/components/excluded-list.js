// A keyword's excluded mentions and muted authors, for review and restoring.

import { getResource } from "../api.js";
import { h, ignoreRepeatedClicks } from "../dom.js";
import { formatCount, formatQuantity } from "../format.js";
import { buildCurrentLink, getParam } from "../router.js";
import { formatDateTime } from "../time.js";
import {
  getPageOffset,
  renderBadge,
  renderCard,
  renderEmptyState,
  renderPagination,
  renderResource,
  renderTable,
  renderTabs,
  submitChange,
} from "./controls.js";
import { getPostId } from "./post.js";

const PAGE_SIZE = 30;
const REASON_LABELS = {
  irrelevant: "Marked irrelevant",
  predicted_irrelevant: "Predicted irrelevant",
  query: "Not matching the query",
  muted: "Muted author",
};

export const countExcluded = (counts) =>
  Object.values(counts).reduce((sum, count) => sum + count, 0);

function renderMention(keyword, mention) {
  const { platform, post_id, author, posted_at, reason, text } = mention;
  const restoreMention = () =>
    submitChange(
      "exclusions/restore",
      { keyword: keyword.name, platform, post_id },
      "Restored. It counts again.",
    );
  return h(
    "article.post",
    { key: getPostId(mention) },
    h(
      "header",
      author && h("bdi.author.handle", `@${author}`),
      renderBadge("", REASON_LABELS[reason]),
      h("time.muted.push-end", { datetime: posted_at }, formatDateTime(posted_at)),
    ),
    h("p.text", { dir: "auto" }, text),
    h("footer", h("button.link", { onclick: ignoreRepeatedClicks(restoreMention) }, "Restore")),
  );
}

function renderReasonTabs(counts) {
  const buildTab = (reason, label, count) => ({
    label: [label, h("small", formatCount(count ?? 0))],
    href: buildCurrentLink({ reason, page: null }),
    isCurrent: getParam("reason") === reason,
  });
  const tabs = Object.entries(REASON_LABELS).map(([reason, label]) =>
    buildTab(reason, label, counts[reason]),
  );
  return h(
    ".filters",
    renderTabs("Reason", [buildTab(null, "All", countExcluded(counts)), ...tabs]),
  );
}

function renderMutedAuthors(keyword) {
  const mutedAuthors = getResource("mutes", { keyword: keyword.name }).data;
  if (!mutedAuthors?.length) return null;
  const renderUnmuteButton = ({ author }) => {
    const unmuteAuthor = () =>
      submitChange("mutes/remove", { keyword: keyword.name, author }, `Unmuted @${author}.`);
    return h("button.link", { onclick: ignoreRepeatedClicks(unmuteAuthor) }, "Unmute");
  };
  const columns = [
    ["Author", ({ author }) => h("bdi.handle", `@${author}`), "primary-cell wide"],
    ["Excluded", ({ posts }) => formatQuantity(posts, "post"), "number"],
    ["", renderUnmuteButton, "number"],
  ];
  return renderCard(
    "Muted authors",
    null,
    renderTable(columns, mutedAuthors, ({ author }) => author),
  );
}

export function renderExcludedList(keyword) {
  const [reason, offset] = [getParam("reason"), getPageOffset(PAGE_SIZE)];
  const page = getResource("exclusions", {
    keyword: keyword.name,
    reason,
    limit: PAGE_SIZE,
    offset,
  });
  const renderPage = ({ counts, mentions }) => [
    renderReasonTabs(counts),
    mentions.length
      ? h(
          ".post-list",
          mentions.map((mention) => renderMention(keyword, mention)),
        )
      : h(".card", renderEmptyState("No excluded posts.")),
    renderPagination(offset, PAGE_SIZE, reason ? (counts[reason] ?? 0) : countExcluded(counts)),
  ];
  return [renderMutedAuthors(keyword), renderResource(page, renderPage, 480)];
}
