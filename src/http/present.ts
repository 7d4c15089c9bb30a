// The gateway's records as the API spells them, so that a reply's schema is the only list of its fields.
import type { z } from "zod";

type CamelCase<Key> = Key extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Key;
type TimeKey = `${string}_at`;
type OrNull<Value> = undefined extends Value ? Value | null : Value;

/** What a record must hold for a reply: `turnId` for `turn_id`, `createdAtMs` for `created_at`. */
type SourceOf<Reply> = {
  [Key in keyof Reply as Key extends TimeKey ? `${CamelCase<Key>}Ms` : CamelCase<Key>]: OrNull<
    Key extends TimeKey ? number | Extract<Reply[Key], undefined> : Reply[Key]
  >;
};

export function isoTime(epochMs: number): string;
export function isoTime(epochMs: number | null | undefined): string | undefined;
export function isoTime(epochMs: number | null | undefined): string | undefined {
  return typeof epochMs === "number" ? new Date(epochMs).toISOString() : undefined;
}

/** Takes only the fields that the schema names, so a record's others never reach a reply. Nulls are left out. */
export function presenter<Schema extends z.ZodObject>(schema: Schema) {
  const fields = Object.keys(schema.shape).map((key) => {
    const name = key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
    return { key, name, isTime: key.endsWith("_at") };
  });
  return (record: SourceOf<z.input<Schema>>) => {
    const values = record as Record<string, number | null>;
    const entries = fields.map(({ key, name, isTime }) => [key, isTime ? isoTime(values[`${name}Ms`]) : values[name]]);
    return Object.fromEntries(entries.filter(([, value]) => value !== null)) as z.input<Schema>;
  };
}
