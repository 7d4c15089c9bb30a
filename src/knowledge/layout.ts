// Where knowledge lives in the home: one folder for each scope, and one for what is not private.
import { appendFileSync, existsSync, lstatSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Place, placeOf } from "./documents.ts";

/** Stands in for a scope, for what belongs to no one person or group. */
export const EVERYONE = "everyone";

/** Readable, reversible, and distinct also where letter case is ignored: `user:ana` is `user+ana`. */
function folderName(scope: string): string {
  const encode = (character: string) => Buffer.from(character).toString("hex").replace(/../g, "%$&");
  return scope.replace(/[^a-z0-9:@_-]/gu, encode).replaceAll(":", "+");
}

export function scopeOfFolder(name: string): string | undefined {
  if (!/^([a-z0-9+@_-]|%[0-9a-f]{2})+$/.test(name)) return undefined;
  return new URLSearchParams(`scope=${name.replaceAll("+", ":")}`).get("scope") ?? undefined;
}

export function folderOf(knowledgeFolder: string, scope: string): string {
  return join(knowledgeFolder, folderName(scope));
}

/** Where both have a file of one name, the texts are joined. */
function moveInto(from: string, to: string): void {
  if (!existsSync(to)) {
    renameSync(from, to);
    return;
  }
  if (lstatSync(from).isDirectory()) for (const name of readdirSync(from)) moveInto(join(from, name), join(to, name));
  else appendFileSync(to, readFileSync(from));
  rmSync(from, { recursive: true });
}

export function moveFolder(knowledgeFolder: string, fromScope: string, toScope: string): void {
  const from = folderOf(knowledgeFolder, fromScope);
  if (fromScope !== toScope && existsSync(from)) moveInto(from, folderOf(knowledgeFolder, toScope));
}

export function ownMemory(knowledgeFolder: string, scope: string): Place {
  return placeOf(folderOf(knowledgeFolder, scope), "memory.md");
}
