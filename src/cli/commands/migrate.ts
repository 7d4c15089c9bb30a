import { isWithin } from "../../access/policy/paths.ts";
import { type Home, locateHome } from "../../config/home.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { schemas } from "../../gateway/schemas.ts";
import { Migration, type Options } from "../../migrate/apply.ts";
import { locateSource, type SourceName, sources } from "../../migrate/sources.ts";
import { Store } from "../../store/store.ts";
import { holdHome } from "../claim-home.ts";
import { note, print, printJson, programName, shellWord } from "../output.ts";

async function applyWithStore(home: Home, migration: Migration): Promise<void> {
  const fix = `Run \`${programName()} daemon stop\`, then this again. Nothing was changed.`;
  const release = await holdHome(home, () => `This import writes to the database, which the gateway holds. ${fix}`);
  const store = new Store(home.database);
  try {
    store.migrate(schemas);
    await migration.apply(store);
  } finally {
    store.close();
    release();
  }
}

function printSection(title: string, lines: string[]): void {
  if (lines.length > 0) print(`${title}\n${[...new Set(lines)].map((line) => `  - ${line}\n`).join("")}\n`);
}

function printReport({ plan, imported, activated, waiting }: Migration, title: string, dryRun?: boolean): void {
  if (dryRun) print("This is a dry run: nothing was written.\n\n");
  if (imported.length === 0) print("There is nothing new to import.\n\n");
  printSection(dryRun ? "Would import" : "Imported", imported);
  printSection(dryRun ? "Would switch on" : "Switched on", activated);
  const places = plan.workspaces.map(({ agent, folder, copiedFrom }) => {
    return `${agent}: ${folder}${copiedFrom ? ` (a copy of ${copiedFrom})` : ""}`;
  });
  const left = plan.left.map(({ what, why }) => `${what}: ${why}`);
  const stricter = plan.stricter.map(({ what, grant }) => `${what}\n    ${grant}`);
  printSection("Workspaces", places);
  printSection("Left", left);
  printSection("Now stricter", stricter);
  printSection(`Switched off, so that they do not clash with ${title}`, waiting);
  const again = `${programName()} migrate ${plan.source} ${shellWord(plan.folder)} --activate`;
  if (waiting.length > 0) print(`Stop ${title}, then run: ${again}`);
}

export async function migrate(source: SourceName, path: string | undefined, options: Options & { json?: boolean }) {
  const home = locateHome();
  const { title, read } = sources[source];
  const folder = locateSource(source, path);
  if (isWithin(folder, home.folder)) {
    throw new UserError(
      "invalid",
      `The home ${home.folder} lies inside ${folder}. Set TRUNKLINE_HOME to a folder outside.`,
    );
  }
  if (process.stderr.isTTY) note(`Reading ${folder}…`, "dim");
  const migration = new Migration(home, source, folder, options);
  try {
    read(migration.plan);
  } catch (error) {
    throw new UserError("invalid", `${messageOf(error)} Nothing was imported.`, { cause: error });
  }
  if (migration.newRecords.length > 0 && !options.dryRun) await applyWithStore(home, migration);
  else await migration.apply(undefined);

  const { imported, activated, waiting } = migration;
  const { workspaces, left, stricter } = migration.plan;
  const dryRun = options.dryRun === true;
  if (options.json) printJson({ source, folder, dryRun, imported, activated, waiting, workspaces, left, stricter });
  else printReport(migration, title, dryRun);
}
