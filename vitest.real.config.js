import { defineConfig } from "vitest/config";
import base from "./vitest.config.js";

// Run through scripts/test-real.mjs, which installs the CLIs and puts them on the PATH.
export default defineConfig({
  test: {
    ...base.test,
    include: ["tests/real/**/*.test.ts"],
    exclude: [],
    maxWorkers: 2,
    testTimeout: 300_000,
    // A real CLI can take most of a minute to start on a busy machine.
    expect: { poll: { timeout: 90_000, interval: 20 } },
  },
});
