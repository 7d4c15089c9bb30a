import { readdirSync, statSync } from "node:fs";

const MAX_CACHED_FOLDERS = 5000;
/** File times are coarse, so a folder that changed this recently may change again and keep its time. */
const SETTLING_MS = 50;
const listings = new Map<string, { stamp: string; names: string[] }>();

/** The sorted names in a folder, or none if it cannot be listed. It costs one `stat` until the folder changes. */
export function namesIn(folder: string): string[] {
  try {
    const stats = statSync(folder, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return [];
    const stamp = `${stats.ino}:${stats.ctimeMs}`;
    const cached = listings.get(folder);
    if (cached?.stamp === stamp) return cached.names;
    const names = readdirSync(folder).sort();
    if (listings.size >= MAX_CACHED_FOLDERS) listings.clear();
    if (Date.now() - stats.ctimeMs > SETTLING_MS) listings.set(folder, { stamp, names });
    return names;
  } catch {
    return [];
  }
}

/** How a name is spelled in this folder, whatever its letter case. */
export function spellingIn(folder: string, name: string): string | undefined {
  const names = namesIn(folder);
  const wanted = name.toLowerCase();
  return names.includes(name) ? name : names.find((other) => other.toLowerCase() === wanted);
}
