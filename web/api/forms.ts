/** Only what a form changed, so that a save leaves an agent's changes to the other fields alone. */
export function changedFields<Fields extends object>(before: object, after: Fields): Partial<Fields> {
  const old = new Map(Object.entries(before));
  const changed = Object.entries(after).filter(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(old.get(key)),
  );
  return Object.fromEntries(changed) as Partial<Fields>;
}

export function splitList(text = "", separator = ","): string[] {
  return [...new Set(text.split(separator).map((item) => item.trim()))].filter(Boolean);
}
