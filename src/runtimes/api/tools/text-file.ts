import { constants } from "node:fs";
import { chmod, chown, type FileHandle, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { systemCode } from "../../../core/errors.ts";
import { newId } from "../../../core/ids.ts";

/** Opens nothing but a regular file: a FIFO would block for ever, and a device may act on being opened. */
async function withRegularFile<T>(path: string, flags: number, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const found = await stat(path).catch((error) => {
    if (systemCode(error) !== "ENOENT") throw error;
    if (!(flags & constants.O_CREAT)) throw new Error(`There is no file ${path}.`);
  });
  if (found?.isDirectory()) throw new Error(`${path} is a folder. List it with search.`);
  if (found && !found.isFile()) throw new Error(`${path} is not a regular file.`);
  const file = await open(path, flags | constants.O_NONBLOCK);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

export async function readTextBytes(path: string, maxBytes: number): Promise<Buffer> {
  const bytes = await withRegularFile(path, constants.O_RDONLY, async (file) => {
    if ((await file.stat()).size <= maxBytes) return file.readFile();
    throw new Error(`${path} is over ${maxBytes / 1e6} MB. Use the shell to work on a part of it.`);
  });
  if (bytes.includes(0)) throw new Error(`${path} is not a text file.`);
  return bytes;
}

/** Without a BOM, and with plain line ends. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  return new TextDecoder().decode(await readTextBytes(path, maxBytes)).replaceAll("\r\n", "\n");
}

/** Replaces the file in one step, so that a crash or a full disk leaves the old text. Links, mode and owner stay. */
export async function saveText(path: string, text: string): Promise<void> {
  const { mode, uid, gid } = await withRegularFile(path, constants.O_WRONLY | constants.O_CREAT, (file) => file.stat());
  const target = await realpath(path);
  const draft = `${target}.${newId("draft")}`;
  try {
    await writeFile(draft, text, { flag: "wx", mode: 0o600 });
    // Only root may give a file away, and for anyone else the file becomes their own.
    await chown(draft, uid, gid).catch(() => {});
    await chmod(draft, mode);
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
