// The dialog that adds or edits a keyword, with a preview of what its query matches.

import { getResource, invalidateResources, requestJson } from "../api.js";
import { debounce, h, requestRender, runAfterRender } from "../dom.js";
import { formatQuantity } from "../format.js";
import { state } from "../state.js";
import {
  renderError,
  renderField,
  renderIconButton,
  renderNote,
  showToast,
  submitChange,
} from "./controls.js";
import { renderIcon } from "./icons.js";
import { findSelectedProject } from "./projects.js";
import { renderQueryPreview } from "./query-preview.js";
import { renderOperatorHint } from "./search.js";

const SYNTAX_HINT =
  '"a phrase", OR, (groups), -without, word*, NEAR/5, #hashtag, @handle, from:handle, lang:de, -is:retweet';

// `base` is the stored keyword as the user last saw it, or null. A save fails if it has changed.
let draft = null;

const getDialog = () => document.querySelector("dialog.editor");
const closeEditor = () => getDialog().close();

/** Without `keyword`, the dialog adds a new one. */
export function openEditor(keyword = null) {
  const [name, query] = [keyword?.name ?? "", keyword?.query ?? ""];
  draft = {
    isNew: !keyword,
    base: keyword,
    name,
    query,
    example: "",
    previewId: 0,
    rematch: false,
    project: (!keyword && findSelectedProject()?.name) || "",
  };
  requestRender();
  runAfterRender(() => {
    getDialog().showModal();
    getDialog().querySelector("input:not([readonly])").focus();
  });
  loadPreview();
}

async function loadPreview() {
  const target = draft;
  if (!target) return;
  const previewId = ++target.previewId;
  const { name, query, example } = target;
  const result = { preview: null, previewError: null };
  try {
    const body = { name, query, examples: example.trim() ? [example] : [] };
    if (name.trim()) result.preview = await requestJson("keywords/preview", { body });
  } catch (error) {
    result.previewError = error.message;
  }
  if (previewId !== target.previewId) return;
  Object.assign(target, result, { previewedQuery: getSubmittedQuery(target.isNew, query) });
  if (target.isNew) target.base = result.preview?.existing ?? null;
  requestRender();
}

const schedulePreview = debounce(loadPreview, 250);

async function submitDraft(path, body, successMessage) {
  const target = draft;
  if (target.isSaving) return;
  Object.assign(target, { isSaving: true, saveError: null });
  requestRender();
  try {
    await requestJson(path, { body });
    if (draft === target) closeEditor();
    showToast(successMessage);
  } catch (error) {
    target.saveError = error.message;
    if (error.status === 409) await adoptStoredKeyword(target);
    if (draft !== target) showToast(`“${target.name.trim()}” was not saved. ${error.message}`);
  }
  target.isSaving = false;
  invalidateResources();
}

/** After a conflict, shows the stored query and lets the next save replace it. */
async function adoptStoredKeyword(target) {
  const body = { name: target.name };
  const existing = (await requestJson("keywords/preview", { body }).catch(() => null))?.existing;
  if (!existing) return;
  target.base = existing;
  const storedQuery = existing.query ? `the query ${existing.query}` : "no query";
  target.saveError = `Not saved: “${existing.name}” was changed elsewhere and now has ${storedQuery}. Save again to replace it.`;
}

/** Null keeps the stored query, so adding an existing name does not erase it. */
const getSubmittedQuery = (isNew, query) => (isNew ? query.trim() || null : query);

function saveKeyword(event) {
  event.preventDefault();
  const { name, query, isNew, base, project, rematch } = draft;
  const body = {
    name,
    query: getSubmittedQuery(isNew, query),
    expected_query: base?.query ?? "",
    project: project.trim() || null,
    // The box can have been ticked for an earlier query, and be hidden now.
    rematch: rematch && getDialog().querySelector(".checkbox") !== null,
  };
  submitDraft("keywords", body, `Tracking ${base?.name ?? name.trim()}.`);
}

function setQuery(query) {
  draft.query = query;
  requestRender();
  loadPreview();
}

function renderInput(name, attributes) {
  const oninput = ({ target }) => {
    draft[name] = target.value;
    schedulePreview();
  };
  return h("input", {
    name,
    value: draft[name],
    oninput,
    autocomplete: "off",
    spellcheck: "false",
    ...attributes,
  });
}

/** The server cannot cancel the scan, so the next request waits until the previous one ends. */
function getRematchPreview(body) {
  const load = (body) => getResource("keywords/rematch/preview", {}, { body, isPaused: true });
  const previous = draft.rematchBody && load(draft.rematchBody);
  if (previous && !previous.data && !previous.error) return {};
  draft.rematchBody = body;
  return load(body);
}

/** Counts what saving would change. It reads all of the keyword's posts, so it loads separately. */
function renderStoredImpact() {
  const { base, previewedQuery, previewError } = draft;
  if (!base?.last_post || previewError || previewedQuery === undefined) return null;
  const { data: impact, error } = getRematchPreview({ name: base.name, query: previewedQuery });
  if (error) return renderError(error);
  if (!impact) return renderNote("Checking the stored mentions…");
  const onchange = ({ target }) => (draft.rematch = target.checked);
  return [
    impact.excluded_count > 0 &&
      h(
        "label.checkbox",
        h("input", { type: "checkbox", checked: draft.rematch, onchange }),
        h(
          "span",
          `Also exclude ${formatQuantity(impact.excluded_count, "stored mention")} that this query does not match. A wider query restores them.`,
        ),
      ),
    impact.restored_count > 0 &&
      renderNote(`Saving restores ${formatQuantity(impact.restored_count, "excluded mention")}.`),
  ];
}

function renderProjectField() {
  const { projects } = state.server;
  const keyword = draft.base?.name;
  const renderMembership = ({ name }) => {
    const leaveProject = () =>
      submitChange("projects/remove", { project: name, keyword }, `Removed from ${name}.`);
    return h(
      "button.chip",
      { type: "button", key: name, title: `Remove from ${name}`, onclick: leaveProject },
      h("bdi", name),
      renderIcon("close"),
    );
  };
  const memberships = projects.filter(({ keywords }) => keywords.includes(keyword));
  return [
    renderField(
      "Add to a project",
      renderInput("project", {
        list: "project-names",
        maxlength: 200,
        placeholder: "Optional: groups a brand with its rivals",
      }),
    ),
    h(
      "datalist",
      { id: "project-names" },
      projects.map(({ name }) => h("option", { key: name, value: name })),
    ),
    memberships.length > 0 && h(".chips", memberships.map(renderMembership)),
  ];
}

function renderFields() {
  const { isNew, base, query, preview, previewError, saveError } = draft;
  return [
    renderField(
      "Name",
      renderInput("name", {
        required: true,
        maxlength: 200,
        readonly: !isNew,
        placeholder: "A film or a brand",
      }),
    ),
    isNew &&
      base &&
      renderNote(
        `“${base.name}” already exists. A query given here replaces `,
        base.query ? h("code", base.query) : "its default",
        ".",
      ),
    renderField(
      "Query",
      renderInput("query", { class: "code", placeholder: "Empty matches the name" }),
      SYNTAX_HINT,
    ),
    renderOperatorHint(query),
    renderStoredImpact(),
    renderProjectField(),
    renderField(
      "Try it on a post",
      renderInput("example", { placeholder: "Type or paste any text" }),
    ),
    h(
      ".preview",
      { "aria-live": "polite" },
      previewError
        ? previewError !== saveError && renderError(previewError)
        : preview && renderQueryPreview(preview, setQuery),
    ),
  ];
}

export function renderEditor() {
  if (!draft) return null;
  const { isNew, base, isSaving, saveError } = draft;
  const isTracked = !isNew && base.tracked;
  const onclose = () => {
    draft = null;
    requestRender();
  };
  const untrackKeyword = () =>
    submitDraft("keywords/untrack", { name: base.name }, "No longer tracked. Its posts stay.");
  return h(
    "dialog.editor",
    { onclose, "aria-labelledby": "editor-title" },
    h(
      "form",
      { onsubmit: saveKeyword },
      h(
        "header",
        h("h2", { id: "editor-title" }, isNew ? "Add a keyword" : "Edit keyword"),
        renderIconButton("close", "Close", closeEditor),
      ),
      h(".dialog-body.stack", renderFields()),
      saveError && renderError(saveError),
      h(
        "footer",
        isTracked &&
          h(
            "button.button.subtle.push-end",
            { type: "button", onclick: untrackKeyword },
            "Stop tracking",
          ),
        h("button.button", { type: "button", onclick: closeEditor }, "Cancel"),
        h(
          "button.button.primary",
          { disabled: isSaving },
          isSaving ? "Saving…" : isTracked ? "Save" : "Track",
        ),
      ),
    ),
  );
}
