const DAY_MS = 86_400_000;
const formatsByZone = new Map<string, Intl.DateTimeFormat>();

/** As `2027-01-31 09:05`. Without a zone it is the machine's, which spares loading the time zone tables. */
export function localTime(epochMs: number, timeZone: string | undefined): string {
  if (!timeZone) {
    const shifted = new Date(epochMs - new Date(epochMs).getTimezoneOffset() * 60_000);
    return shifted.toISOString().slice(0, 16).replace("T", " ");
  }
  const format =
    formatsByZone.get(timeZone) ??
    new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  formatsByZone.set(timeZone, format);
  return format.format(epochMs);
}

/** As `2027-01-31`. */
export function localDay(epochMs: number, timeZone: string | undefined): string {
  return localTime(epochMs, timeZone).slice(0, 10);
}

export function addDays(day: string, count: number): string {
  return new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
}
