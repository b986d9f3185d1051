// Something that the operator asks for: a check, or a write.

import { useRef } from "../html.js";
import { useKept } from "./store.js";

// A result is given only while `input` is what it was made from, and only for the latest run.
export function useAction(name, input, perform) {
  const key = JSON.stringify(input);
  const [last, setLast] = useKept(`action ${name}`, {});
  const running = useRef(null);

  async function run(...values) {
    if (running.current?.key === key) return;
    const turn = { key };
    running.current = turn;
    setLast({ key, busy: true });
    const ended = await perform(...values).then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (running.current !== turn) return;
    running.current = null;
    setLast({ key, ...ended });
  }

  const state = last.key === key ? last : {};
  return { ...state, run, forget: () => setLast({}) };
}
