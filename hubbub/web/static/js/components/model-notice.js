// Warns that a chart or comparison spans several models, and offers to rescore.

import { buildUrl } from "../api.js";
import { h } from "../dom.js";
import { renderError, submitChange } from "./controls.js";
import { getJob, renderJobProgress } from "./job.js";

export function renderRescoreControl(params) {
  const job = getJob("rescore", params);
  if (job?.state === "running") return renderJobProgress(job);
  const onclick = () => submitChange(buildUrl("rescore", params), {}, null);
  return [h("button.button", { onclick }, "Rescore"), job?.error && renderError(job.error)];
}

/** `actions` are each keyword's actions from a report. `params` select the keywords to rescore. */
export function renderModelNotice(actions = {}, params) {
  if (!Object.values(actions).flat().includes("rescore")) return null;
  const job = getJob("rescore", params);
  // A keyword that is tuned, or has languages with different models, still differs afterwards.
  const isUpToDate = job?.state === "succeeded" && job.result === 0;
  return h(
    ".banner",
    { role: "note" },
    h(
      "p",
      h("b", "These posts were scored by different models. "),
      isUpToDate
        ? "Each already has the score of the model that is selected for it, so rescoring changes nothing."
        : "A difference in sentiment may come from the models, not from a change of opinion.",
    ),
    renderRescoreControl(params),
  );
}
