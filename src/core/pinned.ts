// Between the check of a path and its use, a sandboxed agent can swap any part of it for a link that leads outside.
// These take a real path that has been checked, and ask the kernel what they have in fact opened.
import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { UserError } from "./errors.ts";

/** Linux has it. */
const DESCRIPTORS = "/proc/self/fd";
const namesDescriptors = () => existsSync(DESCRIPTORS);
const isMac = () => process.platform === "darwin";
/** What macOS has instead: the open fails if any part of the path is a link. */
const O_NOFOLLOW_ANY = 0x2000_0000;

const replaced = () => new UserError("conflict", "A file or folder was replaced while it was being opened.");

function leadsTo(descriptor: number, real: string): boolean {
  if (!namesDescriptors()) return true;
  // An editor may have just replaced the file, and some disks ignore letter case.
  const opened = readlinkSync(`${DESCRIPTORS}/${descriptor}`).toLowerCase();
  return [real, `${real} (deleted)`].some((name) => name.toLowerCase() === opened);
}

function openPinned(real: string, kind: "isFile" | "isDirectory"): number {
  // Opening a pipe would otherwise wait for a writer.
  const descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | (isMac() ? O_NOFOLLOW_ANY : 0));
  if (fstatSync(descriptor)[kind]() && leadsTo(descriptor, real)) return descriptor;
  closeSync(descriptor);
  throw replaced();
}

/** The caller closes it. */
export const openPinnedFile = (real: string) => openPinned(real, "isFile");

export function withPinnedFile<Result>(real: string, use: (descriptor: number) => Result): Result {
  const descriptor = openPinnedFile(real);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** UTF-8, without its byte order mark. */
export function readPinnedText(real: string): string {
  return withPinnedFile(real, (descriptor) => new TextDecoder().decode(readFileSync(descriptor)));
}

/** On macOS, the one name for an open folder is ".". */
function asWorkingFolder<Result>(descriptor: number, real: string, use: (folder: string) => Result): Result {
  const previous = process.cwd();
  process.chdir(real);
  try {
    const [opened, entered] = [fstatSync(descriptor), statSync(".")];
    if (opened.dev !== entered.dev || opened.ino !== entered.ino) throw replaced();
    return use(".");
  } finally {
    process.chdir(existsSync(previous) ? previous : "/");
  }
}

/** While `use` runs, the path that it is given leads to this very folder. */
export function withPinnedFolder<Result>(real: string, use: (folder: string) => Result): Result {
  const descriptor = openPinned(real, "isDirectory");
  try {
    if (isMac()) return asWorkingFolder(descriptor, real, use);
    return use(namesDescriptors() ? `${DESCRIPTORS}/${descriptor}` : real);
  } finally {
    closeSync(descriptor);
  }
}
