// Label a random sample of posts, next to the interval that the labels give.

import { getResource } from "../api.js";
import {
  renderCard,
  renderEmptyState,
  renderHeading,
  renderNote,
  renderResource,
  renderSelect,
} from "../components/controls.js";
import {
  formatInterval,
  hasInterval,
  renderGauge,
  renderMeter,
  renderNet,
} from "../components/indicators.js";
import { renderKeywordTitle } from "../components/keyword-title.js";
import { LabelSession } from "../components/label-session.js";
import { renderPeriodPicker } from "../components/period-picker.js";
import { h, ignoreRepeatedClicks, requestRender } from "../dom.js";
import { formatPeriod, formatTimeRange, getPeriodFilter, getPostExtent } from "../filters.js";
import {
  SEGMENT_OPTIONS,
  SENTIMENTS,
  capitalize,
  formatCount,
  formatDecimal,
  formatQuantity,
  formatSigned,
} from "../format.js";
import { getParam, updateParams } from "../router.js";
import { state } from "../state.js";
import { toIsoString } from "../time.js";
import { LABEL_CARDS } from "./cards.js";

const ANSWERS_BY_KEY = {
  1: "negative",
  2: "neutral",
  3: "positive",
  i: "irrelevant",
  s: "skipped",
};
const RECOMMENDED_LABEL_COUNT = 200;

let session = null;
let sessionKey = null;

const getSelectedFilter = (keyword) => ({
  keyword: keyword.name,
  ...getPeriodFilter([keyword]),
  segment: getParam("segment"),
});

/** Continues `sample` in its own period. Without one, samples the selected period as it is now:
 *  with an open end, every new post would start another sample. */
function startSession(keyword, sample) {
  const filter = getSelectedFilter(keyword);
  const { first = 0, last = Date.now() } = getPostExtent([keyword]);
  filter.since ??= toIsoString(first);
  filter.until = toIsoString(Math.min(last + 1, Date.parse(filter.until) || Infinity));
  if (filter.since >= filter.until) Object.assign(filter, getPeriodFilter([keyword]));
  if (sample?.since) Object.assign(filter, { since: sample.since, until: sample.until });
  session = new LabelSession(filter);
}

addEventListener("keydown", (event) => {
  const isTextInput = event.target.closest("input, dialog, .menu-body");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (!document.querySelector(".labeling") || isTextInput || hasModifier) return;
  const key = event.key.toLowerCase();
  if (key !== "u" && !Object.hasOwn(ANSWERS_BY_KEY, key)) return;
  event.preventDefault(); // a focused <select> would treat the key as type-ahead
  if (event.repeat) return;
  if (key === "u") session?.undoAnswer();
  else session?.submitAnswer(ANSWERS_BY_KEY[key]);
});

function renderQuestion(keyword, question) {
  const undoButton = h(
    "button.button.subtle",
    { onclick: ignoreRepeatedClicks(() => session.undoAnswer()), disabled: !session.canUndo },
    "Undo",
    h("kbd", "U"),
  );
  if (!question) return [renderEmptyState("Every post of this period has its label."), undoButton];
  const renderAnswerButton = (answer, label, key, className = answer) =>
    h(
      "button.button",
      {
        class: className,
        onclick: ignoreRepeatedClicks(() => session.submitAnswer(answer, question)),
      },
      label,
      h("kbd", key),
    );
  return [
    h("p.muted", "How does this post reflect on ", h("bdi", keyword.name), "?"),
    h(
      ".question",
      { "aria-live": "polite" },
      h("p.text", { dir: "auto", lang: question.lang }, question.text),
    ),
    h(
      ".answers",
      SENTIMENTS.map((sentiment, index) =>
        renderAnswerButton(sentiment, capitalize(sentiment), `${index + 1}`),
      ),
    ),
    h(
      ".actions",
      renderAnswerButton("irrelevant", "Irrelevant", "I", "subtle"),
      renderAnswerButton("skipped", "Cannot tell", "S", "subtle"),
      undoButton,
    ),
  ];
}

/** Explains why the sample gives no interval. */
function formatProblem({ problem, labels_needed, skipped }) {
  if (problem === "too_many_skipped")
    return `No interval: ${formatQuantity(skipped, "skipped post")} are over a third of the sample. Label more, and skip fewer.`;
  if (problem === "outdated")
    return "No interval: too many posts of this period arrived after the draw. Label more to extend the sample.";
  return labels_needed > 0 && `${formatQuantity(labels_needed, "more label")} for a first interval`;
}

function renderEstimate(sample) {
  const { labels, irrelevant, model_net } = sample;
  const margin =
    hasInterval(sample) &&
    h("span.muted", ` ± ${formatDecimal((sample.corrected_high - sample.corrected_low) / 2)}`);
  return h(
    ".stack",
    h(
      ".estimate",
      h("span.large-value", renderNet(sample.corrected_net), margin),
      h(
        "p.muted",
        hasInterval(sample) ? `95% interval: ${formatInterval(sample)}` : formatProblem(sample),
      ),
    ),
    h(
      "",
      renderGauge({ ...sample, net: model_net }),
      h(".scale", h("span", "−1"), h("span", "0"), h("span", "+1")),
    ),
    h("p.small.muted", `The vertical line is the model's own figure: ${formatSigned(model_net)}.`),
    h(
      "",
      h(
        "p",
        h("b", formatQuantity(labels, "label")),
        h(
          "span.muted",
          labels < RECOMMENDED_LABEL_COUNT && ` of about ${formatCount(RECOMMENDED_LABEL_COUNT)}`,
        ),
      ),
      renderMeter(Math.min(labels / RECOMMENDED_LABEL_COUNT, 1)),
      irrelevant > 0 && renderNote(`${formatCount(irrelevant)} marked irrelevant.`),
    ),
  );
}

/** `sample` is the status for the selected period, which can be longer than the session's. */
function renderExtendOffer(keyword, sample) {
  if (!sample?.unsampled_posts) return null;
  const extendSample = () => {
    startSession(keyword);
    requestRender();
  };
  const remaining =
    sample.labels_to_extend > 0 &&
    ` About ${formatQuantity(sample.labels_to_extend, "more label")} would cover them.`;
  return h(
    ".banner",
    h(
      "p",
      `${formatQuantity(sample.unsampled_posts, "post")} of the selected period ${sample.unsampled_posts === 1 ? "is" : "are"} not in the sample.`,
      remaining,
    ),
    h("button.button", { onclick: extendSample }, "Extend the sample"),
  );
}

const renderSegmentSelect = () =>
  renderSelect(
    {
      "aria-label": "Segment",
      value: getParam("segment") ?? "",
      onchange: ({ target }) => updateParams({ segment: target.value }),
    },
    [["", "Every segment"], ...SEGMENT_OPTIONS],
  );

export function renderLabelPage({ keywords, keyword }) {
  const key = `${state.visitId} ${location.search}`;
  if (sessionKey !== key) [session, sessionKey] = [null, key];
  const selected = getResource("labels/status", getSelectedFilter(keyword));
  if (!session && selected.data) startSession(keyword, selected.data);
  session?.retryFailedLoad();
  const question = session ? { data: session.question, error: session.error } : selected;
  const sample = session ? getResource("labels/status", session.filter) : selected;
  const period =
    session?.question === undefined
      ? formatPeriod([keyword])
      : `Sample of ${formatTimeRange(session.filter.since, session.filter.until)}`;
  return [
    renderHeading(
      renderKeywordTitle(keywords, keyword, "Label"),
      period,
      renderSegmentSelect(),
      renderPeriodPicker([keyword]),
    ),
    h(
      ".columns.wide-left.labeling",
      renderCard(
        "A post drawn at random",
        "The model's answer is hidden, so that it cannot bias you",
        renderResource(question, (data) => renderQuestion(keyword, data), 340),
      ),
      h(
        ".stack",
        renderCard("Corrected net sentiment", null, renderResource(sample, renderEstimate, 200)),
        LABEL_CARDS.map((render) => render({ keyword })),
      ),
    ),
    renderExtendOffer(keyword, selected.data),
  ];
}
