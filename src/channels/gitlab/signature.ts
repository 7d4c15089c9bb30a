import { createHmac } from "node:crypto";
import { isSameSecret } from "../webhooks/match.ts";

const SIGNING_PREFIX = "whsec_";
const TOLERANCE_SECONDS = 300;

/** A secret token is sent as it is. A signing token never travels: it signs, as Standard Webhooks describes. */
export function isFromGitLab(secret: string, headers: Headers, body: Buffer, nowMs = Date.now()): boolean {
  if (!secret.startsWith(SIGNING_PREFIX)) return isSameSecret(headers.get("x-gitlab-token"), secret);
  const time = headers.get("webhook-timestamp");
  const key = Buffer.from(secret.slice(SIGNING_PREFIX.length), "base64");
  const digest = createHmac("sha256", key)
    .update(`${headers.get("webhook-id")}.${time}.`)
    .update(body)
    .digest("base64");
  const isFresh = Math.abs(nowMs / 1000 - Number(time)) <= TOLERANCE_SECONDS;
  const signatures = (headers.get("webhook-signature") ?? "").split(" ");
  return key.length > 0 && isFresh && signatures.some((signature) => isSameSecret(signature, `v1,${digest}`));
}
