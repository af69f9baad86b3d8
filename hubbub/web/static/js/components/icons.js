// Line icons, as SVG paths on a 24 × 24 grid.

import { h } from "../dom.js";

const ICON_PATHS = {
  overview: "M4 4h6v8H4zM14 4h6v4h-6zM14 12h6v8h-6zM4 16h6v4H4z",
  keyword: "M5 20v-7M10 20V5M15 20v-10M20 20v-4",
  posts: "M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5",
  compare: "M3 17l6-8 5 4 7-8M3 9l6 8 5 1 7-5",
  label: "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
  status: "M3 12h4l3-7 4 14 3-7h4",
  plus: "M12 5v14M5 12h14",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  calendar: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  document: "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h7",
  external: "M13 5h6v6M19 5l-9 9M17 15v4H5V7h4",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
  theme: "M4 12a8 8 0 1 0 16 0a8 8 0 1 0-16 0M12 4v16M12 9h7M12 15h7M12 12h8",
  signOut: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  close: "M6 6l12 12M18 6L6 18",
};

export const renderIcon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: ICON_PATHS[name] }));
