// Application-wide state. `server` holds the latest /api/pulse response.

export const state = {
  server: null,
  connectionError: null,
  isSignInRequired: false,
  /** Incremented whenever the path changes, so that pages can discard per-visit state. */
  visitId: 0,
};
