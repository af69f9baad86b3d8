// Sources, spending, consumer lag, dead letters and the selected models.

import { getResource } from "../api.js";
import {
  renderBadge,
  renderCard,
  renderEmptyState,
  renderError,
  renderHeading,
  renderResource,
  renderTable,
} from "../components/controls.js";
import { renderMeter, renderStat } from "../components/indicators.js";
import { RECEIVING_STATES } from "../components/sidebar.js";
import { h } from "../dom.js";
import {
  MISSING_VALUE,
  capitalize,
  formatCount,
  formatDollars,
  formatLanguage,
  formatPlatform,
  sumField,
} from "../format.js";
import { formatDateTime } from "../time.js";
import { STATUS_CARDS } from "./cards.js";

const STATE_VARIANTS = { connected: "success", stopped: "", unused: "" };

function renderSummary({ stream, kafka_topic }) {
  const { sources, lag, set_aside, workers } = stream;
  const billedSources = sources.filter((source) => source.daily_cap != null);
  const healthyCount = workers.filter((worker) => worker.healthy).length;
  const receivingCount = sources.filter(({ state }) => RECEIVING_STATES.includes(state)).length;
  return h(
    ".stats",
    renderStat(
      "Sources receiving",
      formatCount(receivingCount),
      `of ${sources.length} ever watched`,
    ),
    kafka_topic
      ? renderStat("Lag", formatCount(lag), `records pending; healthy workers: ${healthyCount}`)
      : renderStat("Lag", "None", "Posts are stored directly"),
    renderStat(
      "Spent today",
      formatDollars(sumField(billedSources, "dollars_low")),
      billedSources.length
        ? `or ${formatDollars(sumField(billedSources, "dollars_high"))} if authors are billed`
        : "No source bills",
    ),
    renderStat(
      "Rejected records",
      formatCount(set_aside + sumField(sources, "malformed")),
      "Could not be read or stored",
    ),
  );
}

function renderBudget({ read_today, daily_cap }) {
  if (daily_cap == null) return "Free";
  return h(
    ".share",
    renderMeter(Math.min(read_today / daily_cap, 1)),
    `${formatCount(read_today)} of ${formatCount(daily_cap)}`,
  );
}

function renderSourceTable(sources) {
  if (!sources.length) return renderEmptyState("No live source has run yet.");
  return renderTable(
    [
      [
        "Source",
        ({ source, detail }) => [h("b", formatPlatform(source)), h("small", detail)],
        "primary-cell",
      ],
      ["State", ({ state }) => renderBadge(STATE_VARIANTS[state] ?? "warning", capitalize(state))],
      [
        "Covered until",
        ({ heard_until }) => (heard_until ? formatDateTime(heard_until) : MISSING_VALUE),
      ],
      ["Mentions", (source) => formatCount(source.mentions), "number"],
      ["Rejected", (source) => formatCount(source.malformed), "number"],
      ["Posts billed today", renderBudget],
    ],
    sources,
  );
}

const renderWorkerTable = (workers) =>
  renderTable(
    [
      ["Worker", ({ host, pid }) => `${host}:${pid}`, "primary-cell"],
      [
        "State",
        ({ healthy }) =>
          healthy
            ? renderBadge("success", "Healthy")
            : renderBadge("warning", "Stalled or stopped"),
      ],
      ["Last progress", (worker) => formatDateTime(worker.progressed_at)],
      ["Mentions", (worker) => formatCount(worker.mentions), "number"],
    ],
    workers,
  );

const renderDeadLetterTable = (records) =>
  renderTable(
    [
      ["Reason", (record) => [record.reason, h("small", record.origin)], "primary-cell"],
      ["When", (record) => formatDateTime(record.set_aside_at)],
      ["Bytes", (record) => formatCount(record.bytes), "number"],
    ],
    records,
  );

function renderModelTable({ selected_models, default_model }) {
  const defaultLanguages = `Every ${selected_models.length ? "other " : ""}language that it covers`;
  return renderTable(
    [
      ["Model", ({ name, version }) => [h("b", name), h("small", version)], "primary-cell"],
      ["Scores", ({ languages }) => languages?.map(formatLanguage).join(", ") ?? defaultLanguages],
      ["Selection", ({ languages }) => (languages ? "Selected" : "Default")],
    ],
    [...selected_models, { name: default_model }],
  );
}

const renderStatus = (status) => [
  status.stream.broker_problem && renderError(status.stream.broker_problem),
  status.stream.task_failures.map(({ task, host, error, failed_at }) =>
    renderError(`The task “${task}” on ${host} failed at ${formatDateTime(failed_at)}: ${error}`),
  ),
  renderSummary(status),
  renderCard("Sources", "Counts are of the latest run", renderSourceTable(status.stream.sources)),
  STATUS_CARDS.map((render) => render()),
  status.stream.workers.length > 0 &&
    renderCard("Workers", status.kafka_topic, renderWorkerTable(status.stream.workers)),
  status.latest_rejected.length > 0 &&
    renderCard("Records set aside", null, renderDeadLetterTable(status.latest_rejected)),
  renderCard("Models", null, renderModelTable(status)),
];

export const renderStatusPage = () => [
  renderHeading(
    "Status",
    "Live sources, workers and models",
    h("a.button", { href: "/openapi.json", target: "_blank" }, "API description"),
  ),
  renderResource(getResource("status", {}, { maxAgeMs: 5000 }), renderStatus),
];
