import { closest, distance } from "fastest-levenshtein";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import { z } from "zod";
import { UserError } from "../core/errors.ts";
import { configSchema } from "./schema/index.ts";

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
  const lines = problems.map(({ path, text: problem }) => {
    // A missing key has no line, so its nearest ancestor stands in.
    const nodes = path.map((_, index) => tree && findNodeAtLocation(tree, path.slice(0, index + 1)));
    const line = lineAt(text, nodes.findLast(Boolean)?.offset ?? 0);
    return `${file}, line ${line}: ${path.join(".") || "the file"}: ${problem}`;
  });
  return new UserError("invalid", lines.join("\n"));
}

export function suggest(typed: string, choices: string[]): string {
  if (choices.length === 0) return "None is defined yet.";
  const nearest = closest(typed, choices);
  const isTypo = distance(typed.toLowerCase(), nearest.toLowerCase()) <= Math.max(1, typed.length / 3);
  return isTypo ? `Did you mean "${nearest}"?` : `Use one of: ${choices.join(", ")}.`;
}

function keysAllowedAt(path: KeyPath): string[] {
  type Node = z.core.JSONSchema.JSONSchema;
  let node: Node | undefined = z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" });
  for (const key of path) {
    node = (node?.properties?.[key] ?? node?.items ?? node?.additionalProperties) as Node | undefined;
  }
  return Object.keys(node?.properties ?? {});
}

export function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path as KeyPath;
  if (issue.code === "unrecognized_keys") {
    const allowed = keysAllowedAt(path);
    return issue.keys.map((key) => ({ path: [...path, key], text: `unknown key. ${suggest(key, allowed)}` }));
  }
  if (issue.code === "invalid_key") return [{ path, text: `bad name: ${issue.issues[0]?.message}.` }];
  if (issue.code === "invalid_type" && issue.input === undefined) {
    return [{ path, text: `it is missing. Add it, as a ${issue.expected}.` }];
  }
  return [{ path, text: `${issue.message}.` }];
}
