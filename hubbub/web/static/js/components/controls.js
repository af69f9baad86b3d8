// Generic UI components.

import { invalidateResources, requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { formatCount } from "../format.js";
import { buildCurrentLink, getParam } from "../router.js";
import { localizeTimes } from "../time.js";
import { renderIcon } from "./icons.js";

const TOAST_DURATION_MS = 6000;
const MAX_NAMES_PER_NOTE = 5;

export const renderIconButton = (icon, label, onclick) =>
  h(
    "button.button.subtle",
    { type: "button", "aria-label": label, title: label, onclick },
    renderIcon(icon),
  );

export const renderField = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

/** `options` are `[value, label]` pairs. */
export const renderSelect = (attributes, options) =>
  h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { key: value, value }, label)),
  );

export const renderTabs = (label, tabs) =>
  h(
    ".tabs",
    { role: "group", "aria-label": label },
    tabs.map(({ label, href, isCurrent }) => h("a", { href, "aria-current": isCurrent }, label)),
  );

export const renderMenu = (summary, content, attributes = {}) =>
  h("details.menu", attributes, summary, h(".menu-body", content));

// An open menu closes on Escape and on a click outside it.
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, ({ key, target }) => {
    const menu = document.querySelector("details.menu[open]");
    if (!menu || (key ? key !== "Escape" : menu.contains(target))) return;
    menu.open = false;
    if (key) menu.querySelector("summary").focus();
  });
}

export const renderHeading = (title, subtitle, ...actions) =>
  h("header.heading", h("", h("h1", title), h("p.muted", subtitle)), h(".actions", actions));

export const renderCard = (title, aside, ...content) =>
  h(
    "section.card",
    { key: title, "aria-label": title },
    h("header", h("h2", title), aside && h(".aside", aside)),
    content,
  );

export const renderEmptyState = (...content) => h("p.empty-state", content);
export const renderNote = (...content) => h("p.note", content);
export const renderBadge = (variant, ...content) => h("span.badge", { class: variant }, content);

const shownErrors = new Set();

/** Call before each render. */
export const resetShownErrors = () => shownErrors.clear();

export function renderError(message) {
  shownErrors.add(message);
  return h("p.error", { role: "alert" }, message);
}

/** Renders the result of `getResource`: its data, its error, or a placeholder while it loads.
 *  An error that several resources share is shown once. */
export function renderResource({ data, error }, render, placeholderHeight = 120) {
  if (data !== undefined) return render(data);
  if (error)
    return shownErrors.has(error) ? renderEmptyState("Not available.") : renderError(error);
  return h(".skeleton", { "aria-busy": true, style: { height: `${placeholderHeight}px` } });
}

/** Renders a report's notes, given by keyword. A note that several keywords share appears once. */
export function renderKeywordNotes(notesByKeyword) {
  const pairs = Object.entries(notesByKeyword).flatMap(([name, notes]) =>
    notes.map((note) => ({ name, note })),
  );
  return [...Map.groupBy(pairs, ({ note }) => note)].map(([note, group]) => {
    const names = group
      .slice(0, MAX_NAMES_PER_NOTE)
      .map(({ name }) => name)
      .join(", ");
    const remainingCount = group.length - MAX_NAMES_PER_NOTE;
    const prefix =
      remainingCount > 0 ? `${names} and ${formatCount(remainingCount)} more: ` : `${names}: `;
    return renderNote(
      group.length < Object.keys(notesByKeyword).length && h("b", prefix),
      localizeTimes(note),
    );
  });
}

/** `columns` are `[heading, renderCell(row), className]`. On a phone, each row becomes a card. */
export function renderTable(columns, rows, getKey = () => undefined) {
  const renderCells = (row) =>
    columns.map(([name, renderCell, className]) =>
      h("td", { class: className, "data-name": name }, renderCell(row)),
    );
  const headings = columns.map(([name, , className]) =>
    h("th", { class: className, scope: "col" }, name),
  );
  return h(
    "table",
    h("thead", h("tr", headings)),
    h(
      "tbody",
      rows.map((row) => h("tr", { key: getKey(row) }, renderCells(row))),
    ),
  );
}

/** The offset of the page that the URL's `page` parameter, counted from 1, selects. */
export const getPageOffset = (pageSize) =>
  Math.max(Number.parseInt(getParam("page")) - 1 || 0, 0) * pageSize;

export function renderPagination(offset, pageSize, totalCount) {
  if (!offset && totalCount <= pageSize) return null;
  const end = Math.min(offset + pageSize, totalCount);
  const renderLink = (label, page) => h("a.button", { href: buildCurrentLink({ page }) }, label);
  return h(
    ".pagination",
    offset < end &&
      h(
        "span.muted",
        `${formatCount(offset + 1)}–${formatCount(end)} of ${formatCount(totalCount)}`,
      ),
    offset > 0 &&
      renderLink("Previous", Math.min(offset / pageSize, Math.ceil(totalCount / pageSize))),
    end < totalCount && renderLink("Next", offset / pageSize + 2),
  );
}

let toastMessage = null;
let toastTimer;

export function showToast(message) {
  toastMessage = message;
  clearTimeout(toastTimer);
  if (message) toastTimer = setTimeout(showToast, TOAST_DURATION_MS, null);
  requestRender();
}

export const renderToast = () => h(".toast", { role: "status" }, toastMessage);

/** Posts `body` to the API, shows `successMessage` or the error, and reloads the page's data.
 *  Resolves to whether it succeeded. */
export async function submitChange(path, body, successMessage) {
  try {
    await requestJson(path, { body });
    showToast(successMessage);
    return true;
  } catch (error) {
    showToast(error.message);
    return false;
  } finally {
    invalidateResources();
  }
}
