// One stored post, with its label, the model's explanation and the correction buttons.

import { getResource } from "../api.js";
import { h, ignoreRepeatedClicks, requestRender } from "../dom.js";
import {
  SEGMENTS,
  SENTIMENTS,
  capitalize,
  formatCompact,
  formatLanguage,
  formatPercent,
  formatPlatform,
} from "../format.js";
import { buildCurrentLink } from "../router.js";
import { formatDateTime } from "../time.js";
import { renderBadge, renderError, submitChange } from "./controls.js";
import { formatEngagement } from "./engagement.js";
import { renderIcon } from "./icons.js";
import { renderRescoreControl } from "./model-notice.js";
import { renderPostText } from "./post-text.js";

// Words below this fraction of the largest weight are omitted as noise.
const MIN_RELATIVE_WEIGHT = 0.2;

const expandedPostIds = new Set();
const undoActions = new Map(); // by the id of a post that this page excluded

const getPostKey = ({ keyword, platform, post_id }) => ({ keyword, platform, post_id });
export const getPostId = ({ platform, post_id }) => `${platform} ${post_id}`;

function toggleExplanation(post) {
  if (!expandedPostIds.delete(getPostId(post))) expandedPostIds.add(getPostId(post));
  requestRender();
}

function getExplanation(post) {
  if (!expandedPostIds.has(getPostId(post))) return null;
  // `model` is not an API parameter; it reloads the explanation after the post is rescored.
  const params = { ...getPostKey(post), model: post.model };
  const { data, error, errorStatus } = getResource("posts/explanation", params, { isPaused: true });
  if (!data) return { error, isModelOutdated: errorStatus === 409 };
  const minWeight = MIN_RELATIVE_WEIGHT * Math.abs(data.words[0]?.weight);
  return { ...data, words: data.words.filter(({ weight }) => Math.abs(weight) >= minWeight) };
}

function renderExplanation(post, { error, isModelOutdated, words, sentiment, model }) {
  if (isModelOutdated)
    return h(".banner", h("p", error), renderRescoreControl({ keyword: post.keyword }));
  if (error) return renderError(error);
  if (!words) return h("p.explanation", { "aria-busy": true }, "Asking the model…");
  const probability = post[`p_${sentiment}`];
  const renderWords = (label, selected, className) =>
    selected.length > 0 &&
    h(
      ".chips",
      label,
      selected.map(({ word }) => h("bdi.chip", { class: className }, word)),
    );
  return h(
    ".explanation",
    h(
      "p",
      "The model says ",
      h("b", sentiment),
      probability != null && ` (${formatPercent(probability)})`,
      h("span.muted", ` · ${model}`),
    ),
    renderWords(
      "Because of",
      words.filter(({ weight }) => weight > 0),
      sentiment,
    ),
    renderWords(
      "In spite of",
      words.filter(({ weight }) => weight < 0),
    ),
    !words.length && h("p.muted", "No single word changes the result."),
  );
}

const correctPost = (post, sentiment, successMessage) =>
  submitChange("posts/correction", { ...getPostKey(post), sentiment }, successMessage);

const resetPost = (post) => correctPost(post, "reset", "Correction removed.");

async function markIrrelevant(post) {
  const isSaved = await correctPost(post, "irrelevant", "Marked irrelevant. It no longer counts.");
  // A reset would also remove an earlier correction of the sentiment.
  const undo = post.corrected
    ? () => correctPost(post, post.sentiment, "Restored.")
    : () => resetPost(post);
  if (isSaved) undoActions.set(getPostId(post), undo);
}

async function muteAuthor(post) {
  const body = { keyword: post.keyword, author: post.author };
  const isSaved = await submitChange(
    "mutes",
    body,
    `Muted @${post.author}. Their posts no longer count.`,
  );
  if (isSaved)
    undoActions.set(getPostId(post), () =>
      submitChange("mutes/remove", body, `Unmuted @${post.author}.`),
    );
}

const renderAction = (label, callback, title) =>
  h("button.link", { key: label, title, onclick: ignoreRepeatedClicks(callback) }, label);

/** Keeps the position of a listed post that has since been excluded or deleted. */
export function renderRemovedPost(post) {
  const undo = undoActions.get(getPostId(post));
  return h(
    "article.removed-post",
    { key: getPostId(post) },
    h("span.muted", undo ? "Excluded from every total." : "This post was excluded or deleted."),
    undo && renderAction("Undo", undo),
  );
}

function renderCorrectionButtons(post) {
  const renderButton = (sentiment) =>
    h(
      "button",
      {
        class: sentiment,
        "aria-pressed": post.sentiment === sentiment,
        onclick: () =>
          post.sentiment !== sentiment &&
          correctPost(post, sentiment, `Corrected to ${sentiment}.`),
      },
      capitalize(sentiment),
    );
  return [
    h(
      ".sentiment-buttons",
      { role: "group", "aria-label": "Sentiment. Choose another to correct it." },
      SENTIMENTS.map(renderButton),
    ),
    post.corrected && [
      renderBadge("success", "Corrected"),
      renderAction("Undo", () => resetPost(post), "Return to the model's label"),
    ],
    !post.sentiment && renderBadge("", "Unscored"),
  ];
}

export function renderPost(post) {
  const explanation = getExplanation(post);
  const followers = post.followers != null && ` · ${formatCompact(post.followers)} followers`;
  return h(
    "article.post",
    { key: getPostId(post), class: post.sentiment },
    h(
      "header",
      post.author &&
        h(
          "a.author.handle",
          { href: buildCurrentLink({ author: post.author }), title: post.author, dir: "auto" },
          `@${post.author}`,
        ),
      h("span.muted", SEGMENTS[post.segment].singular, followers),
      post.is_repost && renderBadge("", "Repost"),
      post.emotion && renderBadge("", capitalize(post.emotion)),
      h("time.muted.push-end", { datetime: post.posted_at }, formatDateTime(post.posted_at)),
    ),
    h(
      "p.text",
      { dir: "auto", lang: post.lang },
      renderPostText(post, explanation?.words, explanation?.sentiment),
    ),
    explanation && renderExplanation(post, explanation),
    h(
      "footer",
      renderCorrectionButtons(post),
      post.model &&
        h(
          "button.link",
          { "aria-expanded": Boolean(explanation), onclick: () => toggleExplanation(post) },
          "Why?",
        ),
      renderAction(
        "Irrelevant",
        () => markIrrelevant(post),
        "Exclude this post: it is not about the keyword",
      ),
      post.author &&
        renderAction(
          "Mute author",
          () => muteAuthor(post),
          "Exclude this author's past and future posts",
        ),
      h(
        "span.muted.push-end",
        [formatEngagement(post), formatPlatform(post.platform), formatLanguage(post.lang)]
          .filter(Boolean)
          .join(" · "),
      ),
      post.url &&
        h(
          "a.link",
          { href: post.url, target: "_blank", rel: "noopener noreferrer" },
          "Original",
          renderIcon("external"),
        ),
    ),
  );
}
