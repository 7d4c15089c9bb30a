// Turns the config's JSON Schema into the tables of the reference page.
import { formsOf, type JsonSchema } from "./json-schema.ts";

type Key = [path: string, node: JsonSchema, required: boolean];

const code = (value: unknown) => `\`${JSON.stringify(value)}\``;
const isSection = (node: JsonSchema) => keysOf(node, "").length > 0;

/** The keys one level down, through unions, lists and maps. */
function keysOf(node: JsonSchema, path: string): Key[] {
  const forms = formsOf(node);
  const inside = (value: Parameters<typeof formsOf>[0], step: string) =>
    formsOf(value).length > 0 ? keysOf(value as JsonSchema, path + step) : [];
  return forms.flatMap((form) => [
    ...Object.entries(form.properties ?? {}).map(([name, child]): Key => {
      const required = forms.length === 1 && (form.required?.includes(name) ?? false);
      return [path ? `${path}.${name}` : name, child as JsonSchema, required];
    }),
    ...inside(form.items, "[]"),
    ...inside(form.additionalProperties, ".<name>"),
  ]);
}

function typeOf(node: JsonSchema): string {
  const names = formsOf(node).map((form) => {
    if (form.enum || "const" in form) return (form.enum ?? [form.const]).map(code).join(", ");
    const [items, entries] = [formsOf(form.items), formsOf(form.additionalProperties)];
    if (items.length > 0) return `list of ${typeOf({ anyOf: items })}`;
    if (entries.length > 0 && !form.properties) return `map of ${typeOf({ anyOf: entries })}`;
    return form.format === "uri" ? "URL" : String(form.type ?? "any");
  });
  return [...new Set(names)].join(" or ");
}

function rowsOf([path, node, required]: Key): string[] {
  const below = keysOf(node, path).flatMap(rowsOf);
  if (below.length > 0 && !node.description) return below;
  const fallback = node.default === undefined || below.length > 0 ? "" : code(node.default);
  const cells = [`\`${path}\``, typeOf(node), required ? "required" : fallback, node.description ?? ""];
  return [`| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`, ...below];
}

function table(title: string, keys: Key[], description?: string): string {
  const rows = new Set(["| Key | Type | Default | Meaning |", "|---|---|---|---|", ...keys.flatMap(rowsOf)]);
  return [`### ${title}`, description, [...rows].join("\n")].filter(Boolean).join("\n\n");
}

/** A section that holds only further sections, such as `channels`, gives a table for each. */
function tablesOf([path, node]: Key): string[] {
  const keys = keysOf(node, path);
  if (node.properties && keys.every(([, child]) => isSection(child))) return keys.flatMap(tablesOf);
  const shortened = keys.map(([key, ...rest]): Key => [key.slice(path.length).replace(/^\./, ""), ...rest]);
  return [table(`\`${path}\``, shortened, node.description)];
}

export function referenceTables(schema: JsonSchema): string {
  const keys = keysOf(schema, "");
  const plain = keys.filter(([, node]) => !isSection(node));
  const sections = keys.filter(([, node]) => isSection(node));
  return `${[table("Top level", plain), ...sections.flatMap(tablesOf)].join("\n\n")}\n`;
}
