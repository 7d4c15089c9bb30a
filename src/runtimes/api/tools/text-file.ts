import { constants } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { systemCode } from "../../../core/errors.ts";

/** Opens nothing but a regular file: a FIFO would block for ever, and a device may act on being opened. */
export async function withRegularFile<T>(
  path: string,
  flags: number,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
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
