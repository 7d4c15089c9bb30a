import type { Schema, Store } from "../../store/store.ts";

export const worktreeSchema: Schema = {
  name: "worktrees",
  steps: [
    `CREATE TABLE worktrees (
      workspace TEXT NOT NULL,
      name TEXT NOT NULL,
      root TEXT NOT NULL,
      folder TEXT NOT NULL UNIQUE,
      source TEXT NOT NULL,
      branch TEXT NOT NULL,
      base TEXT NOT NULL,
      userId TEXT NOT NULL,
      PRIMARY KEY (workspace, name)
    ) STRICT`,
  ],
};

export interface Worktree {
  /** The agent's own workspace. */
  workspace: string;
  name: string;
  root: string;
  /** Where turns run: below `root`, if the workspace is a subfolder of its repository. */
  folder: string;
  /** The folder that it was made from, and merges into. */
  source: string;
  branch: string;
  /** The branch that `source` was on. */
  base: string;
  userId: string;
}

export class WorktreeRecords {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  add(worktree: Worktree): void {
    const sql = "INSERT INTO worktrees VALUES (@workspace, @name, @root, @folder, @source, @branch, @base, @userId)";
    this.#store.run(sql, worktree);
  }

  at(folder: string): Worktree | undefined {
    return this.#store.get("SELECT * FROM worktrees WHERE folder = ?", folder);
  }

  of(workspace: string): Worktree[] {
    return this.#store.all("SELECT * FROM worktrees WHERE workspace = ? ORDER BY name", workspace);
  }

  remove({ folder }: Worktree): void {
    this.#store.run("DELETE FROM worktrees WHERE folder = ?", folder);
  }
}
