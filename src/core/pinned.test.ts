import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeFileAtomically } from "./files.ts";
import { readPinnedText, withPinnedFolder } from "./pinned.ts";

test.runIf(process.platform === "linux")("a path that became a link after its check leads nowhere", () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pinned-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const sh = (command) => execSync(command, { cwd: root });
  sh("mkdir in out; echo own > in/f; echo marker > out/f; ln -s out/f link; mkfifo pipe");
  expect(readPinnedText(join(root, "in/f"))).toBe("own\n");
  withPinnedFolder(join(root, "in"), (folder) => {
    sh("mv in was; ln -s out in");
    expect(readFileSync(join(folder, "f"), "utf8")).toBe("own\n");
  });
  for (const path of ["in/f", "link", "pipe"]) expect(() => readPinnedText(join(root, path))).toThrow("replaced");
  expect(() => withPinnedFolder(join(root, "in"), () => {})).toThrow("replaced");

  sh(`ln -s out/f note.${process.pid}.tmp`);
  writeFileAtomically(join(root, "note"), "new");
  expect(["note", "out/f"].map((file) => readPinnedText(join(root, file)))).toEqual(["new", "marker\n"]);
});
