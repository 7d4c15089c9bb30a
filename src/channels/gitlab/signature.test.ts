import { expect, test } from "vitest";
import { isFromGitLab } from "./signature.ts";

const SECRET = `whsec_${btoa("dummy-signing-key-of-32-bytes-xx")}`;
const SIGNED = {
  "webhook-id": "id-1",
  "webhook-timestamp": "1700000000",
  "webhook-signature": "v1,AAAA v1,i9uPdWmg8WfnP37nMmaCRfNnP5iEPZi8Fk3RLhcBl5E=",
};

test("a signing token accepts only a fresh signature over the id, time and body", () => {
  const check = (headers, body = "{}", nowMs = 1_700_000_100_000) =>
    isFromGitLab(SECRET, new Headers(headers), Buffer.from(body), nowMs);
  expect(check(SIGNED)).toBe(true);
  expect(check(SIGNED, "[]")).toBe(false);
  expect(check({ ...SIGNED, "webhook-id": "id-2" })).toBe(false);
  expect(check(SIGNED, "{}", 1_700_000_400_000)).toBe(false);
  expect(check({ "x-gitlab-token": SECRET })).toBe(false);
});
