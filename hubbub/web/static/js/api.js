// JSON API client, with a cache of the resources that the current render uses.

import { requestRender } from "./dom.js";
import { state } from "./state.js";

// A resource is not refreshed for this multiple of its latency, which bounds the database load.
const LATENCY_BACKOFF_FACTOR = 5;
const MAX_ERROR_RETRY_MS = 1000;

export function buildUrl(path, params = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) {
      if (value != null && value !== "") query.append(name, value);
    }
  }
  return query.size ? `${path}?${query}` : path;
}

/** Requests `/api/${path}` and returns the decoded response. `body` is JSON, or a Blob sent as is.
 *  Throws an Error with the server's message and the HTTP `status`. */
export async function requestJson(path, { params, body, method, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  let response, text;
  try {
    response = await fetch(buildUrl(`/api/${path}`, params), {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: isJson ? { "content-type": "application/json" } : {},
      body: isJson ? JSON.stringify(body) : body,
      signal,
    });
    text = await response.text();
  } catch {
    throw new Error("Hubbub is not responding. Check that it is still running.");
  }
  if (response.status === 401) state.isSignInRequired = true;
  const hasJson = text && response.headers.get("content-type")?.includes("json");
  const content = hasJson ? JSON.parse(text) : null;
  if (response.ok) return content;
  const message = content?.detail ?? `The server responded with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const resources = new Map();
let localVersion = 0;

/** Call after a write: every resource is reloaded at once. */
export function invalidateResources() {
  localVersion += 1;
  requestRender();
}

/** Returns `{data, error}` for a request; both are undefined while it first loads. Call it on every
 *  render. It reloads after the database has changed, at most every `minIntervalMs` and at least
 *  every `maxAgeMs`, unless `isPaused`. Data of other `params` is never returned. */
export function getResource(path, params = {}, options = {}) {
  const { body, isPaused = false, minIntervalMs = 250, maxAgeMs = Infinity } = options;
  const key = JSON.stringify([buildUrl(path, params), body]);
  if (!resources.has(key)) resources.set(key, { path, params, body });
  const resource = Object.assign(resources.get(key), { isUsed: true });
  const isDue = !resource.loadedAt || (!isPaused && isStale(resource, minIntervalMs, maxAgeMs));
  if (isDue && !resource.abortController) loadResource(resource);
  return { data: resource.data, error: resource.error, errorStatus: resource.errorStatus };
}

function isStale(resource, minIntervalMs, maxAgeMs) {
  if (resource.localVersion !== localVersion) return true;
  const ageMs = Date.now() - resource.loadedAt;
  const backoffMs = LATENCY_BACKOFF_FACTOR * resource.latencyMs;
  if (resource.error) return ageMs > MAX_ERROR_RETRY_MS + backoffMs;
  const hasChanged = resource.changeToken !== state.server?.mark || ageMs > maxAgeMs;
  return hasChanged && ageMs > minIntervalMs + backoffMs;
}

async function loadResource(resource) {
  const { path, params, body } = resource;
  const startedAt = Date.now();
  const abortController = new AbortController();
  Object.assign(resource, { abortController, changeToken: state.server?.mark, localVersion });
  try {
    resource.data = await requestJson(path, { params, body, signal: abortController.signal });
    resource.error = undefined;
  } catch (error) {
    Object.assign(resource, { error: error.message, errorStatus: error.status });
  }
  const loadedAt = Date.now();
  Object.assign(resource, { abortController: null, loadedAt, latencyMs: loadedAt - startedAt });
  requestRender();
}

/** Call after each render. Drops, and aborts, the resources that it did not request. */
export function evictUnusedResources() {
  for (const [key, resource] of resources) {
    if (!resource.isUsed) {
      resource.abortController?.abort();
      resources.delete(key);
    }
    resource.isUsed = false;
  }
}
