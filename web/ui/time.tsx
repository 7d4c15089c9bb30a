import { useSyncExternalStore } from "react";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const UNITS = [
  ["y", 365 * DAY_MS],
  ["mo", 30 * DAY_MS],
  ["d", DAY_MS],
  ["h", 60 * MINUTE_MS],
  ["m", MINUTE_MS],
] as const;

const clock = new EventTarget();
setInterval(() => clock.dispatchEvent(new Event("tick")), MINUTE_MS / 2);

function watchClock(listener: () => void): () => void {
  clock.addEventListener("tick", listener);
  return () => clock.removeEventListener("tick", listener);
}

function fromNow(at: string): string {
  const aheadMs = Date.parse(at) - Date.now();
  const unit = UNITS.find(([, lengthMs]) => Math.abs(aheadMs) >= lengthMs);
  if (!unit) return "now";
  const length = `${Math.round(Math.abs(aheadMs) / unit[1])}${unit[0]}`;
  return aheadMs > 0 ? `in ${length}` : `${length} ago`;
}

/** "5m ago" or "in 2h", kept current, with the full time on hover. */
export function Time({ at }: { at: string }) {
  const shown = useSyncExternalStore(watchClock, () => fromNow(at));
  // The first use of a locale's formats takes tens of milliseconds, so it waits until someone looks.
  function addTitle(element: HTMLElement): void {
    element.title = new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
  return (
    <time dateTime={at} onPointerEnter={(event) => addTitle(event.currentTarget)}>
      {shown}
    </time>
  );
}
