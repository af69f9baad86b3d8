// The RSS and Atom feeds, and the form that adds one.

import { getResource, invalidateResources, requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { formatQuantity } from "../format.js";
import { formatDateTime } from "../time.js";
import {
  getPageOffset,
  renderBadge,
  renderCard,
  renderEmptyState,
  renderError,
  renderField,
  renderIconButton,
  renderPagination,
  renderResource,
  renderTable,
  submitChange,
} from "./controls.js";

const PAGE_SIZE = 20;
const REFRESH_INTERVAL_MS = 5000;

const draft = { url: "", error: null };

async function addFeed(event) {
  event.preventDefault();
  const { url } = draft;
  try {
    await requestJson("feeds", { body: { url } });
    Object.assign(draft, { url: draft.url === url ? "" : draft.url, error: null });
  } catch (error) {
    draft.error = error.message;
  }
  invalidateResources();
}

function renderForm() {
  const oninput = ({ target }) => {
    Object.assign(draft, { url: target.value, error: null });
    requestRender();
  };
  const input = h("input", {
    type: "url",
    required: true,
    placeholder: "https://news.example/feed.xml",
    value: draft.url,
    oninput,
  });
  return h(
    "form.feed-form",
    { onsubmit: addFeed },
    renderField("Feed URL", input),
    h("button.button.primary", "Add feed"),
    draft.error && renderError(draft.error),
  );
}

function renderState({ error, polled_at }) {
  if (error) return renderBadge("warning", "Failing");
  return polled_at ? renderBadge("success", "OK") : renderBadge("", "Not polled yet");
}

const renderName = ({ title, url, error }) =>
  h(".feed-name", h("b", title ?? url), title && h("small", url), error && h("small", error));

function renderRemoveButton({ url, is_saved }) {
  const remove = () => submitChange("feeds/remove", { url }, "Removed the feed.");
  return is_saved ? renderIconButton("close", `Remove ${url}`, remove) : "In the settings";
}

function renderFeedTable(feeds) {
  if (!feeds.length) return renderEmptyState("Add a feed to follow a news site, blog or forum.");
  const columns = [
    ["Feed", renderName, "primary-cell"],
    ["State", renderState],
    ["Last read", ({ polled_at }) => (polled_at ? formatDateTime(polled_at) : "–")],
    ["Remove", renderRemoveButton],
  ];
  const offset = getPageOffset(PAGE_SIZE);
  return [
    renderTable(columns, feeds.slice(offset, offset + PAGE_SIZE), ({ url }) => url),
    renderPagination(offset, PAGE_SIZE, feeds.length),
  ];
}

export function renderFeedsCard() {
  const options = { minIntervalMs: REFRESH_INTERVAL_MS, maxAgeMs: REFRESH_INTERVAL_MS };
  const feeds = getResource("feeds", {}, options);
  const count = feeds.data?.length ? formatQuantity(feeds.data.length, "feed") : null;
  return renderCard(
    "RSS and Atom feeds",
    count,
    renderForm(),
    renderResource(feeds, renderFeedTable),
  );
}
