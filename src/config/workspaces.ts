import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Config } from "./config.ts";
import type { Home } from "./home.ts";
import type { Problem } from "./problems.ts";

/** Follows links in as much of the path as exists. */
function followLinks(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(followLinks(dirname(path)), basename(path));
}

/** All of an agent's users can read its workspace, so it may not be where the gateway keeps what is private. */
export function checkWorkspaces({ agents }: Config, home: Home): Problem[] {
  const homeFolder = followLinks(home.folder);
  const ownFolders = [home.attachments, home.scratch, home.sandboxes, dirname(home.log)].map((folder) =>
    basename(folder),
  );
  return [...agents.values()].flatMap(({ id, workspace }) => {
    const [top = ""] = relative(homeFolder, followLinks(workspace)).split("/");
    if (top !== "" && !ownFolders.includes(top)) return [];
    const text = `the gateway keeps its own files there. Name another folder, such as "workspaces/${id}".`;
    return { path: ["agents", id, "workspace"], text };
  });
}
