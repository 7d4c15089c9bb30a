import { defineConfig } from "tsdown";

// Libraries are bundled in, split at each dynamic import, so that a start reads few files and an
// unconfigured channel or runtime is never loaded. Only what package.json lists as a dependency stays outside.
export default defineConfig({
  entry: { trunkline: "src/cli/main.ts" },
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: false,
  shims: true,
  deps: { onlyBundle: false },
  // jsonc-parser's `main` is a UMD build that cannot be bundled.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  logLevel: "warn",
});
