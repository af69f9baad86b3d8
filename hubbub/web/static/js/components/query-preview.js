// What an unsaved query matches, and the hashtags and handles that it misses.

import { h } from "../dom.js";
import { formatCount } from "../format.js";
import { renderBadge } from "./controls.js";
import { renderPostText } from "./post-text.js";

const renderResult = (post) =>
  h(
    "li",
    renderBadge(post.matches ? "success" : "", post.matches ? "Match" : "No match"),
    h("bdi", renderPostText(post)),
  );

const renderSuggestion = ({ tag, posts, query }, setQuery) =>
  h(
    "button.chip",
    { type: "button", key: tag, title: `Add ${tag} to the query`, onclick: () => setQuery(query) },
    h("bdi", tag),
    ` · ${formatCount(posts)}`,
  );

/** `setQuery` receives the extended query when the user picks a suggestion. */
export function renderQueryPreview(preview, setQuery) {
  const { tried, own_posts, matched, some_matched, some_missed, examples, suggestions } = preview;
  const source = own_posts ? "this keyword" : "your other keywords";
  return [
    h("ul", examples.map(renderResult)),
    suggestions.length > 0 && [
      h("p.muted", "Posts with these handles and hashtags went unmatched. Add any that are yours:"),
      h(
        ".chips",
        suggestions.map((suggestion) => renderSuggestion(suggestion, setQuery)),
      ),
    ],
    tried > 0 &&
      h(
        "p.muted",
        `Matches ${formatCount(matched)} of the latest ${formatCount(tried)} posts of ${source}.`,
      ),
    h("ul", [...some_matched, ...some_missed].map(renderResult)),
  ];
}
