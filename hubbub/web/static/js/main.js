// The application shell, and the polling loop that detects database changes.

import { evictUnusedResources, requestJson } from "./api.js";
import {
  resetShownErrors,
  renderError,
  renderHeading,
  renderToast,
} from "./components/controls.js";
import { renderEditor } from "./components/editor.js";
import { findSelectedProject, listVisibleKeywords } from "./components/projects.js";
import { renderSidebar } from "./components/sidebar.js";
import { debounce, h, mountApp, requestRender } from "./dom.js";
import { NO_TIME_RANGE, parseTimeParam, validateTimeRange } from "./filters.js";
import { foldName } from "./format.js";
import { PAGES } from "./pages/index.js";
import { renderSignInPage } from "./pages/sign-in.js";
import { renderWelcomePage } from "./pages/welcome.js";
import { buildCurrentLink, buildLink, getParam, replaceParams } from "./router.js";
import { state } from "./state.js";

const POLL_INTERVAL_MS = 1000;
const POLL_TIMEOUT_MS = 8000;

async function pollServer() {
  const startedAt = Date.now();
  if (!state.server || !document.hidden) {
    try {
      state.server = await requestJson("pulse", { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
      Object.assign(state, { connectionError: null, isSignInRequired: false });
    } catch (error) {
      state.connectionError = error.status === 401 ? null : error.message;
    }
    requestRender();
  }
  // The response lists every keyword, so a slow one is requested less often.
  const latencyMs = state.connectionError ? 0 : Date.now() - startedAt;
  setTimeout(pollServer, Math.max(POLL_INTERVAL_MS, 4 * latencyMs));
}

/** The keyword in the URL, else the one with the newest post. */
function findSelectedKeyword(keywords) {
  const name = getParam("keyword");
  if (name) return keywords.find((keyword) => foldName(keyword.name) === foldName(name));
  return keywords.toSorted((a, b) => (b.last_post ?? "").localeCompare(a.last_post ?? ""))[0];
}

function renderPage(page) {
  const keywords = listVisibleKeywords();
  if (page.isStandalone) return page.render({ keywords });
  if (!keywords.length) return renderWelcomePage();
  if (getParam("project") && !findSelectedProject()) {
    const back = h("a.button", { href: buildCurrentLink({ project: null }) }, "See all keywords");
    return renderHeading("No such project", `No keyword is in “${getParam("project")}”.`, back);
  }
  const rangeError = validateTimeRange(parseTimeParam("since"), parseTimeParam("until"));
  if (rangeError) {
    const reset = h("a.button", { href: buildCurrentLink(NO_TIME_RANGE) }, "Show all posts");
    return [renderHeading("Invalid period", null, reset), renderError(rangeError)];
  }
  if (!page.needsKeyword) return page.render({ keywords });
  const keyword = findSelectedKeyword(keywords);
  if (!keyword) {
    const back = h(
      "a.button",
      { href: buildLink("/", { keyword: null, project: null }) },
      "See all keywords",
    );
    return renderHeading(
      "No such keyword",
      `Nothing is stored under “${getParam("keyword")}”.`,
      back,
    );
  }
  // Pin the default, or the page would switch when another keyword gets a newer post.
  if (!getParam("keyword")) replaceParams({ keyword: keyword.name });
  return page.render({ keywords, keyword });
}

function renderApp() {
  resetShownErrors();
  if (state.isSignInRequired) {
    evictUnusedResources();
    return renderSignInPage();
  }
  const page = PAGES[location.pathname] ?? PAGES["/"];
  const banner = state.connectionError && renderError(state.connectionError);
  // The page renders first, because it writes its defaults into the URL that the sidebar links use.
  const content = state.server && renderPage(page);
  const elements = [
    h("a.skip-link", { href: "#content" }, "Skip to the content"),
    renderSidebar(PAGES, page),
    h("main", { id: "content", tabindex: -1 }, banner, h(".page", { key: page.name }, content)),
    renderEditor(),
    renderToast(),
  ];
  evictUnusedResources();
  document.title = [page.needsKeyword && getParam("keyword"), page.name, "Hubbub"]
    .filter(Boolean)
    .join(" · ");
  return elements;
}

document.documentElement.dataset.theme = localStorage.theme ?? "";
addEventListener("resize", debounce(requestRender, 100));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", requestRender);
mountApp(renderApp);
pollServer();
