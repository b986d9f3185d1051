// Numbers and times as text.

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const TO_THE_MINUTE = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };

export const hour = (iso) => new Date(iso).toLocaleString([], TO_THE_MINUTE);
export const instant = (iso) => new Date(iso).toLocaleString([], { ...TO_THE_MINUTE, second: "2-digit" });
export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// From the counts, as a share that is already rounded would be rounded twice.
export function percent(part, whole) {
  if (!part) return "0.0%";
  const share = (100 * part) / whole;
  if (share < 0.1) return "<0.1%";
  if (share > 99.9 && part < whole) return ">99.9%";
  return `${share.toFixed(1)}%`;
}

export function duration(seconds) {
  if (seconds > 0 && seconds < 0.001) return "<1 ms";
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return `${count(Math.round(seconds))} s`;
}
