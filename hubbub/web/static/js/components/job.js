// The status of a background job on the server; see hubbub/web/jobs.py.

import { getResource } from "../api.js";
import { h } from "../dom.js";
import { formatCount } from "../format.js";
import { renderMeter } from "./indicators.js";

const POLL_INTERVAL_MS = 500;

/** Returns the job's status, or nothing if none was started. It is polled while it runs. */
export function getJob(path, params) {
  const job = getResource(path, params).data;
  if (job?.state === "running") getResource(path, params, { maxAgeMs: POLL_INTERVAL_MS });
  return job;
}

export const renderJobProgress = ({ stage, completed, total }) =>
  h(
    ".job-progress",
    { role: "status" },
    h("small", stage, total > 1 ? `: ${formatCount(completed)} of ${formatCount(total)}` : "…"),
    renderMeter(total ? completed / total : 0),
  );
