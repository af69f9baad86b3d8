// The state of one visit to the Label page: the current question and the undo stack.

import { invalidateResources, requestJson } from "../api.js";
import { requestRender } from "../dom.js";
import { showToast } from "./controls.js";

const RETRY_INTERVAL_MS = 1000;

export class LabelSession {
  /** The post to label: undefined while it loads, null when none is left. */
  question = undefined;
  /** Why `question` could not be loaded. */
  error = undefined;
  #answered = [];
  #queue = Promise.resolve();
  #retryAt = Infinity;

  /** `filter` holds the API parameters of the sampled posts. */
  constructor(filter) {
    this.filter = filter;
    this.#enqueue(() => this.#loadQuestion());
  }

  get canUndo() {
    return this.#answered.length > 0;
  }

  /** Answers the next question or, if `shownQuestion` is given, that question only. */
  submitAnswer(answer, shownQuestion) {
    this.#enqueue(async () => {
      const { question } = this;
      if (!question || (shownQuestion && shownQuestion !== question)) return;
      try {
        await this.#saveAnswer(question, answer);
        this.#answered.push(question);
      } finally {
        await this.#loadQuestion();
      }
    });
  }

  undoAnswer() {
    this.#enqueue(async () => {
      if (!this.canUndo) return;
      // Popped only on success, so that a retry undoes the same answer.
      await this.#saveAnswer(this.#answered.at(-1), null);
      this.#answered.pop();
      await this.#loadQuestion();
    });
  }

  /** Call on each render. */
  retryFailedLoad() {
    if (Date.now() < this.#retryAt) return;
    this.#retryAt = Infinity;
    this.#enqueue(() => this.#loadQuestion());
  }

  /** Operations run in sequence, so that fast key presses are neither lost nor applied twice. */
  #enqueue(operation) {
    this.#queue = this.#queue
      .then(operation)
      .catch((error) => showToast(error.message))
      .then(requestRender);
  }

  async #loadQuestion() {
    try {
      const body = { segment: this.filter.segment };
      const [question = null] = await requestJson("labels/next", { params: this.filter, body });
      Object.assign(this, { question, error: undefined });
    } catch (error) {
      Object.assign(this, { question: undefined, error: error.message });
      this.#retryAt = Date.now() + RETRY_INTERVAL_MS;
    }
  }

  async #saveAnswer({ platform, post_id }, answer) {
    await requestJson("labels", {
      body: { keyword: this.filter.keyword, platform, post_id, answer },
    });
    invalidateResources();
  }
}
