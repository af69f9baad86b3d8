// First steps, shown while the database has no keywords.

import { openEditor } from "../components/editor.js";
import { renderIcon } from "../components/icons.js";
import { renderLogo } from "../components/sidebar.js";
import { h } from "../dom.js";

const renderOption = (title, description, action) =>
  h(".card", h("h2", title), h("p.muted", description), action);

export const renderIngestOptions = () =>
  h(
    ".ingest-options",
    renderOption(
      "Listen live",
      "Bluesky needs no account. X and Mastodon take a setting each.",
      h("code", "hubbub watch"),
    ),
    renderOption(
      "Replay an archive",
      "Posts that you collected, as JSON, CSV, Parquet or Excel.",
      h("a.button", { href: "/upload" }, renderIcon("upload"), "Upload a file"),
    ),
    renderOption(
      "Look around first",
      "A made-up film launch, in a database of its own.",
      h("code", "hubbub demo"),
    ),
  );

export const renderWelcomePage = () =>
  h(
    ".welcome",
    renderLogo(),
    h("h1", "Hear what people are saying"),
    h(
      "p.muted",
      "Name a film or a brand. Hubbub collects the posts that mention it, scores their sentiment, and alerts you when it changes.",
    ),
    h(
      "button.button.primary.large",
      { onclick: () => openEditor() },
      renderIcon("plus"),
      "Add a keyword",
    ),
    h("p.muted.small", "Then bring in posts. They appear here as they arrive."),
    renderIngestOptions(),
  );
