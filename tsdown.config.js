import { defineConfig } from "tsdown";
import { bundledLicenses } from "./scripts/bundled-licenses.mjs";

/** Tells Node what the built files are, since the project's own package.json says ES modules. */
const commonJsFolder = {
  name: "commonjs-folder",
  generateBundle() {
    this.emitFile({ type: "asset", fileName: "package.json", source: '{ "type": "commonjs" }\n' });
  },
};

// Libraries are bundled in, split at each dynamic import, so that a start reads few files and an
// unconfigured channel or runtime is never loaded. Only what package.json lists as a dependency stays outside.
export default defineConfig({
  entry: {
    trunkline: "src/cli/main.ts",
    "sandbox-proxy": "src/runtimes/sandbox/proxy-main.ts",
    "sandbox-tool": "src/runtimes/api/tools/sandboxed-main.ts",
  },
  copy: ["x64", "arm64"].map((arch) => ({
    from: `node_modules/@anthropic-ai/sandbox-runtime/vendor/seccomp/${arch}/apply-seccomp`,
    to: `dist/seccomp/${arch}`,
  })),
  platform: "node",
  target: "node20.19",
  // Node loads it faster than ES modules: by 8 ms for `--help`, and 40 ms for a gateway. So, no top-level await.
  format: "cjs",
  outExtensions: () => ({ js: ".js" }),
  checks: { legacyCjs: false },
  // Not dist/web, which Vite builds.
  clean: ["dist/*.js"],
  dts: false,
  shims: true,
  // Discord's library looks for zlib-sync only when asked to compress, which we never do.
  deps: { onlyBundle: false, neverBundle: ["zlib-sync"] },
  alias: {
    // Its `main` is a UMD build that cannot be bundled.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    // grammy's node-fetch loads this 400 kB polyfill, and then prefers Node's own URL.
    "whatwg-url": "node:url",
  },
  // V8 keeps every loaded file's text in memory. Names and lines stay, so that a stack can be read.
  outputOptions: { comments: false, strict: true },
  plugins: [bundledLicenses(), commonJsFolder],
  logLevel: "warn",
});
