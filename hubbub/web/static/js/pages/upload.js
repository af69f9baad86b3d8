// Uploads an archive, previews how it is read, and follows the progress of its import.

import { buildUrl, getResource, invalidateResources, requestJson } from "../api.js";
import {
  renderCard,
  renderError,
  renderField,
  renderHeading,
  renderNote,
  renderSelect,
  renderTable,
} from "../components/controls.js";
import { h, requestRender } from "../dom.js";
import { MISSING_VALUE, formatCount, formatPlatform, formatQuantity } from "../format.js";
import { getParam } from "../router.js";
import { formatDateTime } from "../time.js";

const POLL_INTERVAL_MS = 400;
const MAX_REPORT_LINKS = 8;
const MODES = [
  ["match", "Posts that match a keyword"],
  ["all", "Every post, under one name"],
  ["tracked", "Posts that match the tracked keywords"],
];
const DATE_ORDERS = [
  ["", "Detect"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
  ["ymd", "Year first"],
];
const TEXT_OPTIONS = [
  ["columns", "Columns", "Such as text=Body, followers=Fans"],
  ["tz", "Time zone", "Of times that have none, such as Europe/Berlin"],
  ["date", "Date", "Of rows that have none, such as 2026-03-25"],
  ["lang", "Language", "Of posts that have no tag, such as de"],
  ["encoding", "Encoding", "Such as cp1251"],
];

// The import continues while the user visits other pages, so this state outlives the page.
const createSession = () => ({ status: null, preview: null, error: null, options: {} });
let session = createSession();
let mode = "match";

/** Runs `action(current)` and shows its error, unless another file was chosen meanwhile. */
async function runStep(action) {
  const current = Object.assign(session, { error: null, isBusy: true });
  requestRender();
  try {
    await action(current);
  } catch (error) {
    current.error = error.message;
  }
  current.isBusy = false;
  requestRender();
}

function discardSession() {
  const { status, request } = session;
  request?.abort();
  session = createSession();
  // An upload that cannot be discarded now expires on the server.
  if (status) requestJson(`uploads/${status.id}`, { method: "DELETE" }).catch(() => {});
  requestRender();
}

/** XMLHttpRequest, because fetch reports no upload progress. */
function sendFile(current, file) {
  const request = new XMLHttpRequest();
  Object.assign(current, { request, sentFraction: 0 });
  request.upload.onprogress = ({ loaded, total }) => {
    current.sentFraction = loaded / total;
    requestRender();
  };
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      current.request = null;
      if (request.status === 201) resolve(request.response);
      else reject(new Error(request.response?.detail ?? "The upload was interrupted. Try again."));
    };
    request.responseType = "json";
    request.open("POST", buildUrl("/api/uploads", { name: file.name }));
    request.send(file);
  });
}

function uploadFile(file, maxBytes) {
  discardSession();
  if (!file) return;
  runStep(async (current) => {
    if (file.size > maxBytes) {
      const size = formatMegabytes(file.size);
      throw new Error(`${file.name} has ${size}, and the limit is ${formatMegabytes(maxBytes)}.`);
    }
    current.status = await sendFile(current, file);
    await loadPreview(current);
  });
}

async function loadPreview(current) {
  const body = current.options;
  try {
    const preview = await requestJson(`uploads/${current.status.id}/preview`, { body });
    if (body === current.options) Object.assign(current, { preview, error: null });
  } catch (error) {
    if (body === current.options) Object.assign(current, { preview: null, error: error.message });
  }
}

function setOption(name, text) {
  const value = name === "columns" ? text.split(",").filter((pair) => pair.trim()) : text || null;
  session.options = { ...session.options, [name]: value };
  runStep(loadPreview);
}

function startImport(event) {
  event.preventDefault();
  const name = event.target.keyword?.value;
  runStep(async (current) => {
    const path = `uploads/${current.status.id}`;
    const target = { match: { keywords: [name] }, all: { as_keyword: name } }[mode];
    const body = { ...current.options, ...target, project: getParam("project") };
    current.status = await requestJson(`${path}/replay`, { body });
    while (current.status.state === "running" && current === session) {
      requestRender();
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      current.status = await requestJson(path).catch((error) => {
        if (error.status === 404) throw error;
        return current.status; // the server is unreachable, and the import may still be running
      });
    }
    current.error = current.status.error;
    invalidateResources();
  });
}

const formatMegabytes = (bytes) => `${formatCount(Math.ceil(bytes / 1e6))} MB`;
const renderProgress = (label, value) => h("progress", { "aria-label": label, max: 1, value });
const renderCancelButton = () => h("button.button", { onclick: discardSession }, "Cancel");

function renderFileCard() {
  const { data, error } = getResource("uploads/limit", {}, { minIntervalMs: 60_000 });
  if (!data) return error && renderError(error);
  const input = h("input", {
    type: "file",
    disabled: session.status?.state === "running",
    onclick: ({ target }) => (target.value = ""), // so that the same file can be chosen again
    onchange: ({ target }) => uploadFile(target.files[0], data.max_bytes),
  });
  const hint = `JSON, CSV, Excel or Parquet, compressed or not, up to ${formatMegabytes(data.max_bytes)}.`;
  return renderCard(
    "File",
    session.request && renderCancelButton(),
    renderField("Archive", input, hint),
    session.request && renderProgress("Upload", session.sentFraction),
  );
}

function renderMapping({ name, format, columns }) {
  const pairs = Object.entries(columns);
  const chips = pairs.map(([field, column]) => h("span.chip", h("b", field), column));
  return h(".chips", h("span.muted", name), pairs.length ? chips : h("span.chip", format));
}

function renderOptions() {
  const onchange = ({ target }) => setOption(target.name, target.value.trim());
  return h(
    "details",
    { key: session.status.id, open: Boolean(session.error && !session.preview) },
    h("summary", "Change how the file is read"),
    h(
      ".upload-fields",
      TEXT_OPTIONS.map(([name, label, hint]) =>
        renderField(label, h("input", { name, onchange, autocomplete: "off" }), hint),
      ),
      renderField("Date order", renderSelect({ name: "date_order", onchange }, DATE_ORDERS)),
    ),
  );
}

function renderPreviewCard() {
  const { mappings = [], posts = [], warnings = [] } = session.preview ?? {};
  const columns = [
    ["Time", (post) => formatDateTime(Date.parse(post.posted_at))],
    ["Platform", (post) => formatPlatform(post.platform)],
    ["Author", (post) => post.author ?? MISSING_VALUE],
    ["Followers", (post) => formatCount(post.followers)],
    ["Text", (post) => post.text, "upload-text"],
  ];
  return renderCard(
    "Preview",
    "Nothing is stored yet",
    h(
      ".stack",
      mappings.map(renderMapping),
      posts.length > 0 && renderTable(columns, posts),
      warnings.length > 0 &&
        h(
          "",
          warnings.map((warning) => renderNote(warning)),
        ),
      renderOptions(),
    ),
  );
}

function renderImportForm() {
  const onchange = ({ target }) => {
    mode = target.value;
    requestRender();
  };
  const nameInput = h("input", { name: "keyword", required: true, autocomplete: "off" });
  return renderCard(
    "Import",
    null,
    h(
      "form.upload-fields",
      { onsubmit: startImport },
      renderField("Store", renderSelect({ value: mode, onchange }, MODES)),
      mode !== "tracked" && renderField("Keyword", nameInput),
      h("button.button.primary", { disabled: session.isBusy }, "Import"),
    ),
  );
}

function renderResultCard(status) {
  const isRunning = status.state === "running";
  const counts = [
    `${formatQuantity(status.read_count, "post")} read`,
    `${formatCount(status.matched_count)} matched`,
    status.summary,
    status.rejected_count > 0 && `${formatCount(status.rejected_count)} rejected`,
  ];
  const links = status.keywords
    .slice(0, MAX_REPORT_LINKS)
    .map((keyword) =>
      h("a.button.primary", { href: buildUrl("/keyword", { keyword }) }, `See ${keyword}`),
    );
  return renderCard(
    isRunning ? "Importing" : "Imported",
    isRunning && renderCancelButton(),
    h(
      ".stack",
      isRunning && renderProgress("Import", status.progress),
      h("p", { role: "status" }, `${counts.filter(Boolean).join(", ")}.`),
      status.warnings.length > 0 &&
        h(
          "",
          status.warnings.map((warning) => renderNote(warning)),
        ),
      !isRunning && links.length > 0 && h(".chips", links),
    ),
  );
}

export function renderUploadPage() {
  const { status, preview, error } = session;
  const isEditable = ["ready", "failed"].includes(status?.state);
  return [
    renderHeading("Upload an archive", "Import posts that you have collected or exported."),
    renderFileCard(),
    error && renderError(error),
    isEditable && renderPreviewCard(),
    isEditable && preview && renderImportForm(),
    status && (!isEditable || status.read_count > 0) && renderResultCard(status),
  ];
}
