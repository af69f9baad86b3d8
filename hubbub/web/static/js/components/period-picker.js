// The control that selects the time range, the time zone and whether reposts count.

import { h, requestRender } from "../dom.js";
import {
  NO_TIME_RANGE,
  RELATIVE_RANGES,
  buildRangeParams,
  getPostExtent,
  getTimeRange,
  validateTimeRange,
} from "../filters.js";
import { buildCurrentLink, getParam, updateParams } from "../router.js";
import {
  BROWSER_TIME_ZONE,
  fromWallTime,
  getTimeZone,
  listTimeZones,
  toWallTime,
} from "../time.js";
import { renderError, renderField, renderMenu, renderSelect, renderTabs } from "./controls.js";
import { renderIcon } from "./icons.js";

// The state of the open form. Bounds are timestamps, so a change of zone leaves them unchanged.
let draft = null;

function createDraft(keywords) {
  const { since, until } = getTimeRange(keywords);
  const initialSince = since ?? getPostExtent(keywords).first ?? null;
  return { since: initialSince, until, initialSince, timeZone: getTimeZone(), error: null };
}

function applyDraft(event) {
  event.preventDefault();
  const form = event.target;
  const readBound = (name) => (form[name].validity.badInput ? NaN : draft[name]);
  const [since, until] = [readBound("since"), readBound("until")];
  draft.error = validateTimeRange(since, until);
  if (draft.error) return requestRender();
  const range = buildRangeParams(since, until);
  // An unedited, prefilled start must not turn "All" or a relative range into an absolute one.
  if (since === draft.initialSince && !getParam("since") && !(until && getParam("range"))) {
    Object.assign(range, { since: null, range: getParam("range") });
  }
  form.closest("details").open = false;
  const tz = draft.timeZone === BROWSER_TIME_ZONE ? null : draft.timeZone;
  updateParams({ ...range, tz, reposts: form.reposts.value });
}

function renderBoundInput(name) {
  const { timeZone } = draft;
  const oninput = ({ target }) => {
    draft[name] = target.value ? fromWallTime(target.value, timeZone) : null;
  };
  // `draw` sets the value once per zone; patching it on each render would interrupt typing.
  const draw = (input) => {
    if (input.timeZone === timeZone) return;
    input.timeZone = timeZone;
    if (Number.isFinite(draft[name])) input.value = toWallTime(draft[name], timeZone);
  };
  return h("input", { type: "datetime-local", name, max: "8999-01-01T00:00", oninput, draw });
}

function renderForm() {
  const onchange = ({ target }) => {
    draft.timeZone = target.value;
    requestRender();
  };
  return h(
    "form.stack",
    { onsubmit: applyDraft, novalidate: true },
    renderField("From", renderBoundInput("since")),
    renderField("Until", renderBoundInput("until"), "Leave empty to include new posts."),
    renderField(
      "Time zone",
      renderSelect(
        { value: draft.timeZone, onchange },
        listTimeZones().map((name) => [name, name]),
      ),
    ),
    renderField(
      "Reposts",
      renderSelect({ name: "reposts", value: getParam("reposts") ?? "" }, [
        ["", "Count them"],
        ["false", "Leave them out"],
      ]),
    ),
    draft.error && renderError(draft.error),
    h("button.button.primary", "Apply"),
  );
}

export function renderPeriodPicker(keywords) {
  if (!document.querySelector(".period details[open]")) draft = null;
  const isCustom = Boolean(getParam("since") || getParam("until"));
  const tabs = [...Object.keys(RELATIVE_RANGES), null].map((range) => ({
    label: range ?? "All",
    href: buildCurrentLink({ ...NO_TIME_RANGE, range }),
    isCurrent: !isCustom && getParam("range") === range,
  }));
  const ontoggle = ({ target }) => {
    draft = target.open ? createDraft(keywords) : null;
    requestRender();
  };
  return h(
    ".period",
    renderTabs("Period, up to the newest post", tabs),
    renderMenu(
      h("summary.button", { class: isCustom && "selected" }, renderIcon("calendar"), "Custom"),
      draft && renderForm(),
      { ontoggle },
    ),
  );
}
