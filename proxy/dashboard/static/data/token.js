// The admin token. It lasts as long as the tab.

import { Store } from "./store.js";

// While the prompt is open: the answer that refused requests wait for.
export const tokenPrompt = new Store(null);

export const currentToken = () => sessionStorage.getItem("token");

// Resolves to whether a token was entered.
export function askForToken(refused) {
  if (!tokenPrompt.value) tokenPrompt.set({ refused, ...Promise.withResolvers() });
  return tokenPrompt.value.promise;
}

export function enterToken(token) {
  sessionStorage.setItem("token", token);
  closePrompt(true);
}

export function closePrompt(entered) {
  tokenPrompt.value?.resolve(entered);
  tokenPrompt.set(null);
}
