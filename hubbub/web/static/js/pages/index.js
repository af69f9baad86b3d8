// Pages by path; hubbub/web/assets.py lists the same paths. `render` receives `{keywords, keyword}`.
// `needsKeyword` selects one keyword. An `isStandalone` page is shown even without keywords.

import { renderComparePage } from "./compare.js";
import { renderKeywordPage } from "./keyword.js";
import { renderLabelPage } from "./label.js";
import { renderOverviewPage } from "./overview.js";
import { renderPostsPage } from "./posts.js";
import { renderStatusPage } from "./status.js";
import { renderUploadPage } from "./upload.js";

export const PAGES = {
  "/": { name: "Overview", icon: "overview", render: renderOverviewPage },
  "/keyword": { name: "Keyword", icon: "keyword", render: renderKeywordPage, needsKeyword: true },
  "/posts": { name: "Posts", icon: "posts", render: renderPostsPage, needsKeyword: true },
  "/compare": { name: "Compare", icon: "compare", render: renderComparePage },
  "/label": { name: "Label", icon: "label", render: renderLabelPage, needsKeyword: true },
  "/upload": { name: "Upload", icon: "upload", render: renderUploadPage, isStandalone: true },
  "/status": { name: "Status", icon: "status", render: renderStatusPage, isStandalone: true },
};
