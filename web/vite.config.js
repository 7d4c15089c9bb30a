import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { defineConfig } from "vite";
import { bundledLicenses } from "../scripts/bundled-licenses.mjs";

/** The gateway sends these copies as they are, and spends no time on compression. */
function precompress() {
  return {
    name: "precompress",
    writeBundle({ dir }) {
      for (const name of readdirSync(join(dir, "assets"))) {
        const path = join(dir, "assets", name);
        const bytes = readFileSync(path);
        writeFileSync(`${path}.gz`, gzipSync(bytes));
        writeFileSync(`${path}.br`, brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 7 } }));
      }
    },
  };
}

export default defineConfig({
  base: "/ui/",
  logLevel: "warn",
  // The gateway puts a fresh value in its place in each reply.
  html: { cspNonce: "CSP_NONCE" },
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    reportCompressedSize: false,
    target: ["chrome123", "firefox126", "safari18"],
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
  plugins: [bundledLicenses(), precompress()],
});
