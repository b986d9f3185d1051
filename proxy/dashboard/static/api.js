// The admin API. The token lasts as long as the tab.

export class ApiError extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

export function keepToken(token) {
  sessionStorage.setItem("token", token);
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

export function queryOf(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

export async function api(path, query = {}, { method = "GET", body, version } = {}) {
  const headers = {};
  // A header carries bytes, and the server compares the token as UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token") ?? ""));
  if (token) headers.authorization = `Bearer ${token}`;
  if (version) headers["if-match"] = `"${version}"`;
  let response;
  try {
    response = await fetch(`admin/${path}?${queryOf(query)}`, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new ApiError("toolmend can't be reached. Is it still running?");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new ApiError(
    answer?.error?.message ?? `The server answered with status ${response.status}.`,
    answer?.error?.code,
  );
}
