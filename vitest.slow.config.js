import { defineConfig } from "vitest/config";
import base from "./vitest.config.js";

export default defineConfig({
  test: { ...base.test, include: ["tests/slow/*.test.ts"], exclude: [], testTimeout: 180_000 },
});
