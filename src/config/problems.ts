import { distance } from "fastest-levenshtein";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import type { z } from "zod";
import { UserError } from "../core/errors.ts";
import { configJsonSchema, formsOf, type JsonSchema } from "./json-schema.ts";

const MAX_PROBLEMS = 20;

export type KeyPath = (string | number)[];

export interface Problem {
  path: KeyPath;
  /** What is wrong and how to fix it. Never a secret's value. */
  text: string;
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

export function configError(file: string, text: string, problems: Problem[]): UserError {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  const lines = problems.slice(0, MAX_PROBLEMS).map(({ path, text: problem }) => {
    // A missing key has no line, so its nearest ancestor stands in.
    const nodes = path.map((_, index) => tree && findNodeAtLocation(tree, path.slice(0, index + 1)));
    const line = lineAt(text, nodes.findLast(Boolean)?.offset ?? 0);
    return `${file}, line ${line}: ${path.join(".") || "the file"}: ${problem}`;
  });
  if (problems.length > MAX_PROBLEMS) lines.push(`${file} has more problems than these ${MAX_PROBLEMS}.`);
  return new UserError("invalid", lines.join("\n"));
}

export function suggest(typed: string, choices: string[]): string {
  if (choices.length === 0) return "None is defined yet.";
  const distanceTo = (choice: string) => distance(typed.toLowerCase(), choice.toLowerCase());
  const nearest = choices.reduce((best, choice) => (distanceTo(choice) < distanceTo(best) ? choice : best));
  const isTypo = distanceTo(nearest) <= Math.max(2, typed.length / 3);
  return isTypo ? `Did you mean "${nearest}"?` : `Use one of: ${choices.join(", ")}.`;
}

let jsonSchema: JsonSchema | undefined;

function keysAllowedAt(path: KeyPath): string[] {
  jsonSchema ??= configJsonSchema();
  let nodes = formsOf(jsonSchema);
  for (const key of path) {
    nodes = nodes.flatMap((node) => formsOf(node.properties?.[key] ?? node.items ?? node.additionalProperties));
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))];
}

function describeIssue(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path as KeyPath;
  if (issue.code === "unrecognized_keys") {
    const allowed = keysAllowedAt(path);
    return issue.keys.map((key) => ({ path: [...path, key], text: `unknown key. ${suggest(key, allowed)}` }));
  }
  if (issue.code === "invalid_key") return [{ path, text: `bad name: ${issue.issues[0]?.message}.` }];
  if (issue.code === "invalid_type" && issue.input === undefined) {
    return [{ path, text: `it is missing. Add it (type: ${issue.expected}).` }];
  }
  return [{ path, text: `${issue.message}.` }];
}

/** Only one more than are shown, since each hint is a search. */
export function problemsOf({ issues }: z.ZodError): Problem[] {
  return issues.slice(0, MAX_PROBLEMS + 1).flatMap(describeIssue);
}

/** For values that have no line in the file, such as flags. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: object): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new UserError("invalid", error.issues.map(({ path, message }) => `${path.join(".")}: ${message}.`).join("\n"));
}
