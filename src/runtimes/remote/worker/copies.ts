import { existsSync, readdirSync } from "node:fs";
import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

function replaceIn<Value>(value: Value, pairs: string[][]): Value {
  if (pairs.length === 0) return value;
  const replace = (json: string, [from = "", to = ""]: string[]) => json.replaceAll(inJson(from), () => inJson(to));
  return JSON.parse(pairs.reduce(replace, JSON.stringify(value)));
}

/** A worker's copies of attachments, whose originals are in the gateway's home. */
export class Copies {
  readonly #root: string;

  constructor(root: string) {
    this.#root = root;
  }

  folderFor(gatewayFolder: string): string {
    return join(this.#root, basename(gatewayFolder));
  }

  async store({ path, offset, base64 }: { path: string; offset: number; base64: string }): Promise<void> {
    const folder = this.folderFor(dirname(path));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await (offset === 0 ? writeFile : appendFile)(join(folder, basename(path)), base64, "base64");
  }

  /**
   * The agent is told of the copies, and the gate of the originals, which it knows to be readable.
   * Only whole paths of files are exchanged: through a folder's, `..` would lead to different places.
   */
  translator(gatewayFolder = "") {
    const folder = this.folderFor(gatewayFolder);
    const names = gatewayFolder && existsSync(folder) ? readdirSync(folder) : [];
    const outward = names.map((name) => [join(gatewayFolder, name), join(folder, name)]);
    const inward = outward.map((pair) => pair.toReversed());
    return {
      forAgent: <Value>(value: Value) => replaceIn(value, outward),
      forGateway: <Value>(value: Value) => replaceIn(value, inward),
    };
  }
}
