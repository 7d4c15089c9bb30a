// Between the check of a path and its use, a sandboxed agent can swap any part of it for a link that leads outside.
// These take a real path that has been checked, and ask the kernel what they have in fact opened.
import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { UserError } from "./errors.ts";

/** Linux has it, and only Linux has the sandbox. */
const DESCRIPTORS = "/proc/self/fd";
const namesDescriptors = () => existsSync(DESCRIPTORS);

function leadsTo(descriptor: number, real: string): boolean {
  if (!namesDescriptors()) return true;
  // An editor may have just replaced the file, and some disks ignore letter case.
  const opened = readlinkSync(`${DESCRIPTORS}/${descriptor}`).toLowerCase();
  return [real, `${real} (deleted)`].some((name) => name.toLowerCase() === opened);
}

function openPinned(real: string, kind: "isFile" | "isDirectory"): number {
  // Opening a pipe would otherwise wait for a writer.
  const descriptor = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK);
  if (fstatSync(descriptor)[kind]() && leadsTo(descriptor, real)) return descriptor;
  closeSync(descriptor);
  throw new UserError("conflict", "A file or folder was replaced while it was being opened.");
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

/** While `use` runs, the path that it is given leads to this very folder. */
export function withPinnedFolder<Result>(real: string, use: (folder: string) => Result): Result {
  const descriptor = openPinned(real, "isDirectory");
  try {
    return use(namesDescriptors() ? `${DESCRIPTORS}/${descriptor}` : real);
  } finally {
    closeSync(descriptor);
  }
}
