// The themes of one keyword, and the form that saves or renames one.

import { getResource, invalidateResources, requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { buildPostsLink } from "../filters.js";
import { MISSING_VALUE, formatCount, formatPercent, formatQuantity } from "../format.js";
import { buildCurrentLink } from "../router.js";
import {
  renderBadge,
  renderCard,
  renderEmptyState,
  renderError,
  renderField,
  renderNote,
  renderResource,
  renderSelect,
  renderTable,
  showToast,
  submitChange,
} from "./controls.js";
import { renderDelta, renderNet, renderSentimentBar } from "./indicators.js";

const REFRESH_INTERVAL_MS = 5000;
const SENTIMENT_OPTIONS = [
  ["", "All posts"],
  ["negative", "Negative posts"],
  ["neutral", "Neutral posts"],
  ["positive", "Positive posts"],
];

let sentiment = "";
let hasPendingPosts = false;
// The open form. `renamed` is the theme's current name, or null for a new theme.
let draft = null;

const formatPoints = (change) => `${Math.abs(100 * change).toFixed(1)} pt`;

function setDraft(value) {
  draft = value;
  requestRender();
}

async function submitDraft(event) {
  event.preventDefault();
  const target = draft;
  const { keyword, renamed, name, query, examples } = target;
  const [path, body] =
    renamed === null
      ? [
          "themes",
          {
            keyword,
            name,
            query: query.trim() || null,
            examples: examples.split("\n").filter((line) => line.trim()),
          },
        ]
      : ["themes/rename", { keyword, name: renamed, new_name: name }];
  try {
    await requestJson(path, { body });
    if (draft === target) draft = null;
    showToast(`Saved the theme “${name.trim()}”.`);
  } catch (error) {
    target.error = error.message;
  }
  invalidateResources();
}

function renderForm() {
  const bindField = (name) => ({
    name,
    value: draft[name],
    oninput: ({ target }) => (draft[name] = target.value),
  });
  return h(
    "form.theme-form.stack",
    { onsubmit: submitDraft },
    renderField("Theme name", h("input", { ...bindField("name"), required: true, maxlength: 200 })),
    draft.renamed === null && [
      renderField(
        "Posts that match this query",
        h("input.code", { ...bindField("query"), placeholder: "refund OR voucher*" }),
      ),
      renderField(
        "Or posts like these",
        h("textarea", {
          ...bindField("examples"),
          rows: 3,
          placeholder: "One example on each line",
        }),
      ),
    ],
    draft.error && renderError(draft.error),
    h(
      ".actions",
      h("button.button", { type: "button", onclick: () => setDraft(null) }, "Cancel"),
      h("button.button.primary", "Save theme"),
    ),
  );
}

function buildColumns(keyword) {
  const buildLink = (row, selected = sentiment) =>
    buildPostsLink({ theme: row.theme, sentiment: selected || null });
  const renderAction = (label, row, onclick) =>
    h(
      "button.button.subtle",
      { type: "button", "aria-label": `${label} ${row.theme}`, onclick },
      label,
    );
  const renderName = (row) => [
    h("a", { href: buildCurrentLink({ theme: row.theme }) }, h("bdi", row.theme)),
    row.kind === "saved" && renderBadge("", "Saved"),
    row.examples.length > 0 && h("small.theme-example", h("bdi", row.examples[0])),
  ];
  const renderActions = (row) => [
    renderAction("Rename", row, () => setDraft({ keyword, renamed: row.theme, name: row.theme })),
    row.kind === "saved" &&
      renderAction("Remove", row, () =>
        submitChange("themes/remove", { keyword, name: row.theme }, `Removed “${row.theme}”.`),
      ),
  ];
  return [
    ["Theme", renderName, "theme-name"],
    ["Posts", (row) => h("a", { href: buildLink(row) }, formatCount(row.posts)), "number"],
    ["Share", (row) => formatPercent(row.share), "number"],
    ["Sentiment", (row) => renderSentimentBar(row, (selected) => buildLink(row, selected))],
    ["Net", (row) => renderNet(row.net), "number"],
    [
      "Change in share",
      (row) => (row.change === null ? MISSING_VALUE : renderDelta(row.change, formatPoints)),
      "number",
    ],
    ["", renderActions, "theme-actions"],
  ];
}

export function renderThemesCard({ keyword, filter }) {
  const options = {
    minIntervalMs: hasPendingPosts ? 0 : REFRESH_INTERVAL_MS,
    maxAgeMs: hasPendingPosts ? 0 : Infinity,
  };
  const resource = getResource("themes", { ...filter, sentiment }, options);
  hasPendingPosts = resource.data?.pending_posts > 0;
  if (draft?.keyword !== keyword.name) draft = null;
  const selectSentiment = ({ target }) => {
    sentiment = target.value;
    requestRender();
  };
  const openForm = () =>
    setDraft({ keyword: keyword.name, renamed: null, name: "", query: "", examples: "" });
  return renderCard(
    "Themes",
    h(
      ".actions",
      renderSelect(
        { "aria-label": "Posts in themes", value: sentiment, onchange: selectSentiment },
        SENTIMENT_OPTIONS,
      ),
      h("button.button", { type: "button", onclick: openForm }, "New theme"),
    ),
    draft && renderForm(),
    renderResource(resource, ({ themes, pending_posts }) => [
      pending_posts > 0 && renderNote(`${formatQuantity(pending_posts, "post")} still to assign.`),
      themes.length
        ? renderTable(buildColumns(keyword.name), themes, (row) => row.theme)
        : !pending_posts && renderEmptyState("No subject recurs in these posts."),
    ]),
  );
}
