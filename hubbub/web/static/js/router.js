// The URL holds every filter, so that any view can be bookmarked or shared.

import { buildUrl } from "./api.js";
import { requestRender, runAfterRender } from "./dom.js";
import { state } from "./state.js";

// Preserved by links between pages.
const PERSISTENT_PARAMS = [
  "project",
  "keyword",
  "range",
  "since",
  "until",
  "tz",
  "reposts",
  "compare",
];

export const getParam = (name) => new URLSearchParams(location.search).get(name) || null;
export const getParamValues = (name) => new URLSearchParams(location.search).getAll(name);
export const pickParams = (names) =>
  Object.fromEntries(names.map((name) => [name, getParam(name)]));

const pickParamValues = (names) =>
  Object.fromEntries(names.map((name) => [name, getParamValues(name)]));

/** Links to `path` with the persistent parameters; null in `overrides` removes one. */
export const buildLink = (path, overrides = {}) =>
  buildUrl(path, { ...pickParamValues(PERSISTENT_PARAMS), ...overrides });

/** Links to the current page with all of its parameters. */
export function buildCurrentLink(overrides) {
  const names = [...new URLSearchParams(location.search).keys()];
  return buildUrl(location.pathname, { ...pickParamValues(names), ...overrides });
}

/** Writes default values into the URL during a render, without adding a history entry. */
export const replaceParams = (overrides) =>
  history.replaceState(null, "", buildCurrentLink(overrides));

let renderedPath = location.pathname;

function handleLocationChange() {
  if (renderedPath !== location.pathname) state.visitId += 1;
  renderedPath = location.pathname;
  requestRender();
}

export function navigateTo(url, { replace = false } = {}) {
  const getViewKey = () => [location.pathname, getParam("keyword")].join();
  const previousViewKey = getViewKey();
  const isReplacement = replace || url === location.pathname + location.search;
  history[isReplacement ? "replaceState" : "pushState"](null, "", url);
  handleLocationChange();
  if (replace || previousViewKey === getViewKey()) return;
  scrollTo(0, 0);
  runAfterRender(() => document.querySelector("main")?.focus({ preventScroll: true }));
}

export const updateParams = (overrides, options) =>
  navigateTo(buildCurrentLink(overrides), options);

addEventListener("popstate", handleLocationChange);
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']:not([target], [download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigateTo(link.getAttribute("href"));
});
