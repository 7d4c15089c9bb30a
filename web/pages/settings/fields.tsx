// Forms for config keys. A field shows the file's own text, and only the fields that were changed are sent.
import { Field, Input, Select, Textarea } from "../../ui/field.tsx";
import type { Entry } from "./settings.ts";

export interface KeyField {
  /** Below the entry, such as `budget.dailyUsd`. */
  key: string;
  label: string;
  kind?: "number" | "list" | "switch";
  options?: string[];
  /** What applies while it is empty. */
  fallback?: string;
  hint?: string;
}

export const MODES = ["ask", "restricted", "yolo"];

export function budgetFields(prefix = "budget."): KeyField[] {
  const labels = {
    dailyUsd: "Dollars a day",
    monthlyUsd: "Dollars a month",
    dailyTokens: "Tokens a day",
    monthlyTokens: "Tokens a month",
  };
  return Object.entries(labels).map(([key, label]) => ({
    key: prefix + key,
    label,
    kind: "number",
    fallback: "No cap",
  }));
}

function textOf(entry: Entry, { key }: KeyField): string {
  const value = key.split(".").reduce<unknown>((parent, name) => (parent as Entry | undefined)?.[name], entry);
  return Array.isArray(value) ? value.join("\n") : String(value ?? "");
}

function parseField(text: string, { kind }: KeyField): unknown {
  if (text === "") return null;
  if (kind === "switch") return text === "true";
  // What is no number goes as it is, so that the gateway refuses it rather than dropping the cap.
  if (kind === "number") return Number.isFinite(Number(text)) ? Number(text) : text;
  return kind === "list" ? text.split(/\s*\n\s*/) : text;
}

export function patchOf(entry: Entry, fields: KeyField[], values: Record<string, string>): Entry {
  const patch: Entry = {};
  for (const field of fields) {
    const text = values[field.key]?.trim() ?? "";
    if (text === textOf(entry, field).trim()) continue;
    const [key = "", inner] = field.key.split(".");
    const value = parseField(text, field);
    patch[key] = inner ? { ...(patch[key] as Entry), [inner]: value } : value;
  }
  return patch;
}

function controlFor(field: KeyField, text: string) {
  const { key, kind, fallback } = field;
  const common = { name: key, defaultValue: text };
  const options = kind === "switch" ? ["true", "false"] : field.options;
  if (kind === "list") return <Textarea {...common} rows={2} placeholder={fallback ?? "One on each line"} />;
  if (!options)
    return <Input {...common} placeholder={fallback} inputMode={kind === "number" ? "decimal" : undefined} />;
  const words: Record<string, string> = kind === "switch" ? { true: "Yes", false: "No" } : {};
  return (
    <Select {...common}>
      <option value="">{fallback ? `Default (${fallback})` : "None"}</option>
      {[...new Set([...options, text])].filter(Boolean).map((option) => (
        <option key={option} value={option}>
          {words[option] ?? option}
        </option>
      ))}
    </Select>
  );
}

/** The gateway writes each problem on a line, as `<key>: <fix>`. The first follows an opening sentence. */
function problemAt(error: string, key: string): string | undefined {
  for (const line of error.split("\n")) {
    const [before = "", ...fix] = line.split(": ");
    const path = before.split(" ").at(-1);
    if (`${path}.`.startsWith(`${key}.`)) return fix.join(": ");
  }
  return undefined;
}

interface KeyFieldsProps {
  entry: Entry;
  fields: KeyField[];
  /** The entry's own key, such as `agents.coder`. */
  path: string;
  error: string;
}

export function KeyFields({ entry, fields, path, error }: KeyFieldsProps) {
  return (
    <div className="field-grid">
      {fields.map((field) => (
        <Field key={field.key} label={field.label} hint={field.hint} error={problemAt(error, `${path}.${field.key}`)}>
          {controlFor(field, textOf(entry, field))}
        </Field>
      ))}
    </div>
  );
}
