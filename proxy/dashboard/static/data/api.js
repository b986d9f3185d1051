// Requests to the admin API.

import { askForToken, currentToken } from "./token.js";

const LIMIT_SECONDS = 15;

export class ApiError extends Error {
  // Status 0 means that there was no answer.
  constructor(status, { message, code, problems = [] }) {
    super(message);
    Object.assign(this, { status, code, problems });
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

// An empty text is kept: `field=` means the whole call.
export function queryOf(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
}

export const toolPath = (name) => `tools/${encodeURIComponent(name)}`;

// A request whose token is refused waits for another token, and is sent again.
export async function api(path, query = {}, options = {}) {
  while (true) {
    const token = currentToken();
    try {
      return await send(`admin/${path}?${queryOf(query)}`, token, options);
    } catch (error) {
      if (error.code !== "invalid_admin_token") throw error;
      const hasAnother = token !== currentToken() || (await askForToken(token !== null));
      if (!hasAnother) throw new ApiError(401, { message: "The admin token is needed.", code: error.code });
    }
  }
}

async function send(url, token, { method = "GET", body, headers = {}, signal }) {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), LIMIT_SECONDS * 1000);
  const either = AbortSignal.any([limit.signal, signal].filter(Boolean));
  let response, text;
  try {
    response = await fetch(url, { method, body, headers: { ...headers, ...authorization(token) }, signal: either });
    text = await response.text();
  } catch {
    const silent = `toolmend did not answer within ${LIMIT_SECONDS} seconds.`;
    throw new ApiError(0, { message: limit.signal.aborted ? silent : "toolmend can't be reached." });
  } finally {
    clearTimeout(timer);
  }
  return answerOf(response, text);
}

function authorization(token) {
  if (!token) return {};
  // A header carries bytes, and the server compares the token as UTF-8.
  return { authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` };
}

function answerOf(response, text) {
  if (response.status === 204) return null;
  const unexpected = { message: `The server's answer, with status ${response.status}, is not toolmend's.` };
  let answer;
  try {
    answer = JSON.parse(text, keepBigIntegers);
  } catch {
    throw new ApiError(response.status, unexpected);
  }
  if (response.ok) return answer;
  throw new ApiError(response.status, answer?.error?.message ? answer.error : unexpected);
}

function keepBigIntegers(key, value, context) {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded ? JSON.rawJSON(context.source) : value;
}

export const ifVersion = (version) => ({ "if-match": `"${version}"` });
