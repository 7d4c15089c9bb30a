// Is the home private, is there room, and is the database sound?
import { existsSync, statfsSync, statSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import { messageOf } from "../../core/errors.ts";
import { checkDatabase } from "../../store/maintenance.ts";
import { shellWord } from "../output.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";

const MB = 2 ** 20;

function checkPermissions(home: Home): Finding[] {
  const findings = [home.folder, home.env, home.token, home.database].flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats || (stats.mode & 0o077) === 0) return [];
    return warning(
      "permissions",
      `${path} is open to other users.`,
      `chmod ${stats.isDirectory() ? 700 : 600} ${shellWord(path)}`,
    );
  });
  return findings.length > 0 ? findings : [ok("permissions", "The home is private.")];
}

function checkDisk({ folder }: Home): Finding {
  const { bavail, bsize } = statfsSync(folder);
  const freeMb = Math.floor((bavail * bsize) / MB);
  if (freeMb >= 1024) return ok("disk", `${Math.floor(freeMb / 1024)} GB free.`);
  return (freeMb < 100 ? fault : warning)(
    "disk",
    `Only ${freeMb} MB free.`,
    "Make room: a full disk stops every turn.",
  );
}

async function checkStore({ database }: Home): Promise<Finding> {
  if (!existsSync(database)) return ok("database", "The first start makes it.");
  try {
    const { schemas } = await import("../../gateway/schemas.ts");
    checkDatabase(database, schemas);
    return ok("database", `Sound, ${(statSync(database).size / MB).toFixed(1)} MB.`);
  } catch (error) {
    return fault("database", messageOf(error));
  }
}

export async function checkStorage(home: Home): Promise<Finding[]> {
  if (!existsSync(home.folder)) return [];
  return [...checkPermissions(home), checkDisk(home), await checkStore(home)];
}
