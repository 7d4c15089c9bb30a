/** A `Select`'s options, each shown as its value. */
export function Options({ values }: { values: readonly string[] }) {
  return values.map((value) => <option key={value}>{value}</option>);
}
