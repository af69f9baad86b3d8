// A paginated list of posts that stays consistent while posts arrive or change.

import { getResource, requestJson } from "../api.js";
import { h, requestRender } from "../dom.js";
import { state } from "../state.js";
import { renderEmptyState, renderResource, showToast } from "./controls.js";
import { getPostId, renderPost, renderRemovedPost } from "./post.js";

const PAGE_SIZE = 30;
const MAX_UNSCROLLED_OFFSET_PX = 200;

// `pages` is empty until "Show more" freezes the first page: its cursor must stay the one that the
// second page continues from.
let list = {};

async function loadNextPage(pages) {
  const target = list;
  if (target.isLoading) return;
  Object.assign(target, { pages, isLoading: true });
  try {
    const page = await requestJson("posts", {
      params: { ...target.params, after: pages.at(-1).next },
    });
    target.pages = [...pages, page];
  } catch (error) {
    showToast(error.message);
  }
  target.isLoading = false;
  requestRender();
}

/** If the list moved under the pointer, a click would correct the wrong post. */
function isListInUse() {
  const isActive = document.querySelector(".post-list:is(:hover, :has(:focus-visible))") !== null;
  return isActive || scrollY > MAX_UNSCROLLED_OFFSET_PX || list.pages.length > 0;
}

function showNewestPosts() {
  scrollTo(0, 0);
  list = {};
  requestRender();
}

/** Replaces each post with its stored value, which any client may have changed or deleted. */
function refreshPosts(keyword, page) {
  if (!page.posts.length) return [];
  const body = {
    keyword: keyword.name,
    posts: page.posts.map(({ platform, post_id }) => ({ platform, post_id })),
  };
  const { data } = getResource("posts/lookup", {}, { body });
  if (!data) return page.posts;
  const storedPosts = new Map(data.map((post) => [getPostId(post), post]));
  return page.posts.map((post) => storedPosts.get(getPostId(post)) ?? { ...post, isRemoved: true });
}

/** `filter` holds the parameters of /api/posts. */
export function renderPostList(keyword, filter) {
  const viewKey = `${state.visitId} ${location.search}`;
  if (list.viewKey !== viewKey) list = { viewKey, pages: [] };
  const isPaused = Boolean(list.params) && isListInUse();
  // A relative range moves as posts arrive, so a paused list keeps its parameters.
  if (!isPaused)
    Object.assign(list, { params: { ...filter, limit: PAGE_SIZE }, lastPost: keyword.last_post });
  const firstPage = getResource("posts", list.params, { isPaused });
  const hasNewPosts = list.lastPost !== keyword.last_post && !filter.until;
  return [
    hasNewPosts && h("button.button.primary.floating", { onclick: showNewestPosts }, "↑ New posts"),
    renderResource(
      firstPage,
      (page) => renderPages(keyword, list.pages.length ? list.pages : [page]),
      480,
    ),
  ];
}

function renderPages(keyword, pages) {
  // An edit can move a post to a later page.
  const posts = new Map(
    pages.flatMap((page) => refreshPosts(keyword, page)).map((post) => [getPostId(post), post]),
  );
  if (!posts.size)
    return h(".card", renderEmptyState("No posts match. Try a longer period, or fewer filters."));
  return [
    h(
      ".post-list",
      [...posts.values()].map((post) => (post.isRemoved ? renderRemovedPost : renderPost)(post)),
    ),
    pages.at(-1).next &&
      h("button.button.centered", { onclick: () => loadNextPage(pages) }, "Show more"),
  ];
}
