import { relative } from "node:path";
import { entryAt, expandTilde, fold, realPath } from "../access/policy/paths.ts";
import { Territory } from "../access/policy/territory.ts";
import { UserError } from "../core/errors.ts";

/** The real path of a workspace file that may leave the machine. Otherwise throws a `UserError` that says why not. */
export function resolveSendable(path: string, where: { workspace: string; home: string }): string {
  const territory = new Territory({ workspace: where.workspace, home: where.home });
  const named = expandTilde(path);
  // This comes first, so that a refusal does not reveal which files exist elsewhere.
  const objection = territory.objection("read", named);
  if (objection) throw new UserError("forbidden", `The file cannot be sent: ${objection}`);

  const real = realPath(named, territory.workspace);
  if (fold(relative(territory.workspace, real)).split("/").includes(".git")) {
    throw new UserError("forbidden", `The file cannot be sent: ${path} is one of git's own files.`);
  }
  const entry = entryAt(real);
  if (!entry) throw new UserError("not_found", `There is no file ${path} in the workspace.`);
  if (!entry.isFile()) throw new UserError("invalid", `${path} is not a regular file, so it cannot be sent.`);
  return real;
}
