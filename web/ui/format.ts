const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const currency = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

export const count = (value: number) => compact.format(value);

export const dollars = (value: number) => (value > 0 && value < 0.005 ? "<$0.01" : currency.format(value));

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

export const between = (from: string, to: string) => duration(Date.parse(to) - Date.parse(from));
