import { afterEach, expect, it, vi } from "vitest";
import { ensureOwnerToken } from "./owner-token.ts";

const home = { env: "/no/such/home/.env", token: "/no/such/home/token" };
afterEach(() => vi.unstubAllEnvs());

it("refuses an owner's token that is short enough to guess", () => {
  vi.stubEnv("TRUNKLINE_TOKEN", "fifteen-letters");
  expect(() => ensureOwnerToken(home)).toThrow("16 or more random characters");
  vi.stubEnv("TRUNKLINE_TOKEN", "sixteen--letters");
  expect(ensureOwnerToken(home)).toBe("sixteen--letters");
});
