// A page title that also selects the keyword.

import { h } from "../dom.js";
import { updateParams } from "../router.js";
import { renderSelect } from "./controls.js";

export function renderKeywordTitle(keywords, keyword, prefix) {
  // A theme belongs to one keyword.
  const onchange = ({ target }) => updateParams({ keyword: target.value, theme: null });
  const options = keywords.map(({ name }) => [name, name]);
  const hasOptions = keywords.length > 1;
  return [
    prefix && h("span.muted", `${prefix} / `),
    h(
      "span.switcher",
      { class: hasOptions && "has-options" },
      h("bdi", keyword.name),
      hasOptions &&
        renderSelect({ "aria-label": "Keyword", value: keyword.name, onchange }, options),
    ),
  ];
}
