import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api } from "../../api/client.ts";
import { Notice } from "../../ui/badge.tsx";
import { useSettled } from "../../ui/use-settled.ts";
import { BASE } from "./scheduler.ts";

const format = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  second: "2-digit",
  timeZone: "UTC",
});
const WALL_CLOCK_CHARS = "2030-01-01T00:00:00".length;

/** As the job's own clock shows it, wherever the browser is. */
function wallClock(zoned: string): string {
  return `${format.format(new Date(`${zoned.slice(0, WALL_CLOCK_CHARS)}Z`))} (UTC${zoned.slice(WALL_CLOCK_CHARS)})`;
}

export function Preview(typed: { schedule: string; timezone: string }) {
  const schedule = useSettled(typed.schedule.trim());
  const timezone = useSettled(typed.timezone.trim());
  const { data, error } = useQuery({
    queryKey: ["schedule-preview", schedule, timezone],
    queryFn: () => api.post<{ description: string; next: string[] }>(`${BASE}/preview`, { schedule, timezone }),
    enabled: !!schedule,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  function content() {
    if (error) return <Notice tone="warn">{error.message}</Notice>;
    if (!schedule || !data) return <Notice tone="neutral">The next runs appear here as you type.</Notice>;
    return (
      <Notice tone="accent">
        <strong>{data.description}</strong>
        <ol className="next-runs" aria-label="Next runs">
          {data.next.map((at) => (
            <li key={at}>
              <time dateTime={at}>{wallClock(at)}</time>
            </li>
          ))}
        </ol>
      </Notice>
    );
  }
  return <div aria-live="polite">{content()}</div>;
}
