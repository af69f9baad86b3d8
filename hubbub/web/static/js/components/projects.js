// The selected project, and the control that switches it.

import { foldName } from "../format.js";
import { getParam, updateParams } from "../router.js";
import { state } from "../state.js";
import { renderSelect } from "./controls.js";

/** The project in the URL; undefined if there is none, or if it does not exist. */
export const findSelectedProject = () =>
  state.server?.projects.find(({ name }) => foldName(name) === foldName(getParam("project") ?? ""));

export function listVisibleKeywords() {
  const project = findSelectedProject();
  const names = new Set(project?.keywords);
  return state.server.keywords.filter(({ name }) => !project || names.has(name));
}

export function renderProjectSwitcher() {
  const projects = state.server?.projects ?? [];
  if (!projects.length) return null;
  const onchange = ({ target }) =>
    updateParams({ project: target.value, keyword: null, compare: null, theme: null, page: null });
  return renderSelect(
    {
      class: "project-switcher",
      "aria-label": "Project",
      value: findSelectedProject()?.name ?? "",
      onchange,
    },
    [["", "All keywords"], ...projects.map(({ name }) => [name, name])],
  );
}
