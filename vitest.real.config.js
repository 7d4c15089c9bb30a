import { defineConfig } from "vitest/config";
import base from "./vitest.config.js";

// Run through scripts/test-real.mjs, which installs the CLIs and puts them on the PATH.
export default defineConfig({
  test: { ...base.test, include: ["tests/real/**/*.test.ts"], exclude: [], maxWorkers: 2, testTimeout: 180_000 },
});
