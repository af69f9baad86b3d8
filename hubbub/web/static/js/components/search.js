// The search box, and chips for filters that only links can set.

import { debounce, h } from "../dom.js";
import { buildCurrentLink, getParam, updateParams } from "../router.js";
import { state } from "../state.js";
import { renderNote } from "./controls.js";
import { renderIcon } from "./icons.js";

const applySearch = debounce((search, visitId) => {
  if (visitId === state.visitId) updateParams({ search }, { replace: true });
}, 300);

export const renderSearchBox = () =>
  h(
    "label.search",
    renderIcon("search"),
    h("input", {
      type: "search",
      "aria-label": "Search",
      placeholder: 'Search words, "a phrase", OR, -without',
      value: getParam("search") ?? "",
      oninput: ({ target }) => applySearch(target.value, state.visitId),
    }),
  );

/** Shows the value of the parameter `name`, if it is set. A click removes the parameter. */
export const renderFilterChip = (name, prefix) =>
  getParam(name) &&
  h(
    "a.chip",
    { href: buildCurrentLink({ [name]: null }), title: `Remove the ${name} filter` },
    h("bdi.truncate", prefix, getParam(name)),
    renderIcon("close"),
  );

/** Warns of a lower-case "or" outside quotes, which a query treats as a word. */
export const renderOperatorHint = (query) =>
  /\S\s+[oO]r\s+\S/.test((query ?? "").replace(/["“„][^"“”]*["“”]?/g, "phrase")) &&
  renderNote("“or” is matched as a word. Write OR in capitals to match either side.");
