// Replaces the application while the server requires its access token.

import { invalidateResources, requestJson } from "../api.js";
import { renderError, renderField } from "../components/controls.js";
import { renderLogo } from "../components/sidebar.js";
import { h } from "../dom.js";
import { state } from "../state.js";

let signInError = null;

async function signIn(event) {
  event.preventDefault();
  try {
    await requestJson("session", { body: { token: event.target.token.value } });
    state.server = await requestJson("pulse");
    state.isSignInRequired = false;
    signInError = null;
  } catch (error) {
    signInError = error.message;
  }
  invalidateResources();
}

export function renderSignInPage() {
  const input = h("input", {
    name: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  return h(
    "main.sign-in",
    h(
      "form.card.stack",
      { onsubmit: signIn },
      h("h1.brand", renderLogo(), "Hubbub"),
      renderField("Access token", input, "The server's HUBBUB_DASHBOARD_TOKEN."),
      signInError && renderError(signInError),
      h("button.button.primary", "Sign in"),
    ),
  );
}
