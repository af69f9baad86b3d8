// Navigation, connection status, theme toggle and sign-out.

import { requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { formatPlatform } from "../format.js";
import { buildLink } from "../router.js";
import { state } from "../state.js";
import { renderIconButton, showToast } from "./controls.js";
import { renderIcon } from "./icons.js";
import { renderProjectSwitcher } from "./projects.js";

export const RECEIVING_STATES = ["connected", "sampled"];

const INACTIVE_STATES = ["stopped", "unused"];

export const renderLogo = () => h("img", { src: "/static/logo.svg", alt: "" });

function getConnectionStatus() {
  if (state.connectionError) return ["warning", "Not responding"];
  const sources = (state.server?.sources ?? []).filter(
    (source) => !INACTIVE_STATES.includes(source.state),
  );
  const degraded = sources.find((source) => !RECEIVING_STATES.includes(source.state));
  if (degraded) return ["warning", `${formatPlatform(degraded.source)}: ${degraded.state}`];
  if (!sources.length) return ["idle", "No live source"];
  return ["success", `Live: ${sources.map(({ source }) => formatPlatform(source)).join(", ")}`];
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const nextTheme = (dataset.theme || systemTheme) === "dark" ? "light" : "dark";
  localStorage.theme = dataset.theme = nextTheme === systemTheme ? "" : nextTheme;
  requestRender();
}

async function signOut() {
  try {
    await requestJson("session", { method: "DELETE" });
    location.reload();
  } catch (error) {
    showToast(error.message);
  }
}

export function renderSidebar(pages, currentPage) {
  const links = Object.entries(pages).map(([path, page]) =>
    h(
      "a",
      { href: buildLink(path), "aria-current": page === currentPage && "page" },
      renderIcon(page.icon),
      page.name,
    ),
  );
  const [variant, label] = getConnectionStatus();
  return h(
    "header.sidebar",
    h("a.brand", { href: buildLink("/") }, renderLogo(), h("span", "Hubbub")),
    renderProjectSwitcher(),
    h("nav", { "aria-label": "Pages" }, links),
    h(
      ".sidebar-footer",
      h(
        "a.connection",
        { href: buildLink("/status"), class: variant, title: label },
        h("span", label),
      ),
      renderIconButton("theme", "Switch between light and dark", toggleTheme),
      state.server?.token_required && renderIconButton("signOut", "Sign out", signOut),
    ),
  );
}
