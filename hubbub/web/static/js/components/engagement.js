// The emotion mix, and the posts with the most engagement.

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
import { renderEmptyState } from "./controls.js";

/** Lists the counts that are known and not zero. */
export const formatEngagement = ({ likes, reposts, replies }) =>
  [
    [likes, "like"],
    [reposts, "repost"],
    [replies, "reply", "replies"],
  ]
    .filter(([count]) => count > 0)
    .map((quantity) => formatQuantity(...quantity))
    .join(" · ");

export function renderEmotions(emotions) {
  if (!emotions.length) return renderEmptyState("No emotion was detected in this period.");
  const maxCount = Math.max(...emotions.map(({ posts }) => posts));
  return emotions
    .toSorted((a, b) => b.posts - a.posts)
    .map(({ emotion, posts, share }) =>
      h(
        "a.term.emotion",
        {
          key: emotion,
          href: buildPostsLink({ emotion }),
          style: { "--fill": `${(100 * posts) / maxCount}%` },
        },
        h("span", capitalize(emotion)),
        h("small", `${formatPercent(share)} · `, h("span", formatCount(posts))),
      ),
    );
}

export function renderTopPosts({ posts }) {
  const rankedPosts = posts.filter(({ engagement }) => engagement > 0);
  if (!rankedPosts.length)
    return renderEmptyState("No post in this period has likes, reposts or replies.");
  const renderPost = (post) => {
    const author =
      post.author &&
      `@${post.author}${post.followers == null ? "" : ` (${formatCompact(post.followers)})`}`;
    const details = [author, formatEngagement(post), formatDateTime(post.posted_at)].filter(
      Boolean,
    );
    return h(
      "li",
      h(
        "blockquote",
        { class: post.sentiment },
        h("bdi", post.text),
        h("small", details.join(" · ")),
      ),
    );
  };
  return h("ul.quotes", rankedPosts.map(renderPost));
}
