// Downloads the self-contained HTML report.

import { buildUrl } from "../api.js";
import { h, requestRender } from "../dom.js";
import { showToast } from "./controls.js";
import { renderIcon } from "./icons.js";

let isLoading = false;

/** Fetched by script, because a plain download link could not show the server's error. */
async function downloadReport(filter) {
  isLoading = true;
  requestRender();
  try {
    const response = await fetch(buildUrl("/api/report/html", filter));
    if (!response.ok) throw new Error((await response.json()).detail);
    const [, name] = response.headers.get("content-disposition").split("UTF-8''");
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: decodeURIComponent(name) }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    showToast(`The report was not created. ${error.message}`);
  }
  isLoading = false;
  requestRender();
}

export const renderReportButton = (filter) =>
  h(
    "button.button",
    {
      onclick: () => downloadReport(filter),
      disabled: isLoading,
      title: "Download a self-contained HTML report",
    },
    renderIcon("document"),
    isLoading ? "Creating…" : "Report",
  );
