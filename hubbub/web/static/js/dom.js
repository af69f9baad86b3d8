// Pages are functions from state to elements. Each render builds a new tree and patches the
// document to match, which preserves focus, hover and scroll position across live updates.
// Strings are only inserted as text nodes; no module parses HTML.

const SVG_TAGS = new Set(["svg", "path"]);

/** Hyperscript: `h("a.button", {href}, ...children)`. Besides attributes and `on…` handlers it
 *  accepts `key` (sibling identity), `value`, `style` (an object) and `draw`, a callback that
 *  receives the attached element and manages its children. Falsy children except 0 are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  const props = children[0]?.constructor === Object ? children.shift() : {};
  const { key, style = {}, draw, class: extraClasses, ...attributes } = props;
  node.spec = { selector, key, draw, handlers: {}, value: attributes.value };
  node.classList.add(...classes, ...(extraClasses ? extraClasses.split(" ") : []));
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = node.spec.handlers[name] = value;
    else if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  if (attributes.value != null) node.value = attributes.value;
  return node;
}

let renderRoot = null;
let isRenderScheduled = false;

export function mountApp(render) {
  renderRoot = render;
  requestRender();
}

export function requestRender() {
  if (isRenderScheduled || !renderRoot) return;
  isRenderScheduled = true;
  queueMicrotask(() => {
    isRenderScheduled = false;
    const root = document.getElementById("app");
    patchChildren(root, h("", renderRoot()));
    for (const node of root.querySelectorAll("*")) node.spec?.draw?.(node);
  });
}

function patchChildren(parent, nextParent) {
  const nextNodes = [...nextParent.childNodes];
  const unmatched = new Set(parent.childNodes);
  const matches = nextNodes.map((next) => {
    for (const current of unmatched) {
      if (isSameNode(current, next) && unmatched.delete(current)) return current;
    }
    return null;
  });
  for (const node of unmatched) node.remove();
  nextNodes.forEach((next, index) => {
    const node = matches[index] ? patchNode(matches[index], next) : next;
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
  });
}

function isSameNode(current, next) {
  if (!next.spec) return current.nodeType === Node.TEXT_NODE;
  return current.spec?.selector === next.spec.selector && current.spec.key === next.spec.key;
}

function patchNode(current, next) {
  if (!next.spec) {
    if (current.data !== next.data) current.data = next.data;
    return current;
  }
  const previous = current.spec;
  current.spec = next.spec;
  for (const name in { ...previous.handlers, ...next.spec.handlers }) current[name] = next[name];
  if (next.spec.draw) return current;
  for (const { name } of [...current.attributes]) {
    if (!next.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) === value) continue;
    if (name === "style") current.style.cssText = value;
    else current.setAttribute(name, value);
  }
  patchChildren(current, next);
  // User input is kept until the `value` prop changes.
  const { value } = next.spec;
  if (value != null && value !== previous.value && current.value !== value) current.value = value;
  return current;
}

/** Calls `callback` after the pending render has been applied to the document. */
export const runAfterRender = (callback) => setTimeout(callback);

/** Wraps a click handler. The second click of a double click would hit the element's successor. */
export const ignoreRepeatedClicks = (callback) => (event) => event.detail <= 1 && callback();

export function debounce(callback, delayMs) {
  let timer;
  return (...args) => {
    clearTimeout(timer);
    timer = setTimeout(callback, delayMs, ...args);
  };
}
