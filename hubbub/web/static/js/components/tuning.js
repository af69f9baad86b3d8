// The card that tunes a keyword and removes its tuning.

import { getResource } from "../api.js";
import { h, ignoreRepeatedClicks } from "../dom.js";
import { formatDateTime } from "../time.js";
import { renderCard, renderError, renderNote, renderResource, submitChange } from "./controls.js";
import { getJob, renderJobProgress } from "./job.js";

const INTRODUCTION =
  "Fits the model to this keyword's labels and corrections, and learns to exclude irrelevant " +
  "posts. Other keywords are not affected.";

export function renderTuningCard({ keyword: { name } }) {
  const job = getJob("tuning/job", { keyword: name });
  const renderButton = (selector, label, path) => {
    const onclick = ignoreRepeatedClicks(() => submitChange(path, { keyword: name }, null));
    return h(selector, { key: label, type: "button", onclick }, label);
  };
  const renderState = ({ stored, description }) => [
    h("p.muted", stored ? `Tuned ${formatDateTime(stored.tuned_at)}.` : INTRODUCTION),
    stored?.is_current === false &&
      renderNote("The model has been upgraded, so this tuning is not applied. Tune again."),
    (stored ? description : (job?.result ?? [])).map((paragraph) => h("p", paragraph)),
    job?.error && renderError(job.error),
    job?.state === "running"
      ? renderJobProgress(job)
      : h(
          ".actions",
          renderButton("button.button.primary", "Tune", "tuning"),
          stored && renderButton("button.button", "Reset", "tuning/reset"),
        ),
  ];
  // The unused parameter reloads the state when the job ends.
  const state = getResource("tuning", { keyword: name, job: job?.state });
  return renderCard("Tuning", null, renderResource(state, renderState));
}
