const UNITS = [
  ["year", 365 * 86_400_000],
  ["month", 30 * 86_400_000],
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function fromNow(date: Date): string {
  const aheadMs = date.getTime() - Date.now();
  const unit = UNITS.find(([, lengthMs]) => Math.abs(aheadMs) >= lengthMs);
  return unit ? relative.format(Math.round(aheadMs / unit[1]), unit[0]) : "now";
}

/** "5m ago" or "in 2h", with the full time on hover. */
export function Time({ at }: { at: string }) {
  const date = new Date(at);
  return (
    <time dateTime={at} title={full.format(date)}>
      {fromNow(date)}
    </time>
  );
}
