// Self-contained cards that load their own data, in display order. Each entry is a render function.

import { renderFeedsCard } from "../components/feeds.js";
import { renderThemesCard } from "../components/themes.js";

import { renderTuningCard } from "../components/tuning.js";

/** Shown under the segments. Called with `{keyword, filter}`; `filter` holds API parameters. */
export const KEYWORD_CARDS = [renderThemesCard];

/** Shown under the estimate. Called with `{keyword}`. */
export const LABEL_CARDS = [renderTuningCard];

/** Shown under the sources. Called with no argument. */
export const STATUS_CARDS = [renderFeedsCard];
