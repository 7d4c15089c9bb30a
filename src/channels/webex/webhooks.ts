import { createHmac } from "node:crypto";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { parseBoundedJson } from "../../core/json.ts";
import { isSameSecret } from "../webhooks/match.ts";
import { pathOf, type WebexApi } from "./api.ts";

const RESOURCES = ["messages", "attachmentActions"] as const;
/** The signature has no timestamp, and the inbox forgets a key after a day at the soonest. */
const MAX_AGE_MS = 24 * 3600_000;

const eventSchema = z.object({
  resource: z.enum(RESOURCES),
  event: z.literal("created"),
  data: z.object({
    id: z.string(),
    roomId: z.string().optional(),
    personId: z.string().optional(),
    created: z.string(),
  }),
});

export type WebhookEvent = z.output<typeof eventSchema>;

/** Throws when the signature is wrong. Undefined for an event that is of no use, or old enough to be a replay. */
export function readWebhook(body: Buffer, signature: string, secret: string): WebhookEvent | undefined {
  if (!isSameSecret(signature.toLowerCase(), createHmac("sha1", secret).update(body).digest("hex"))) {
    throw new UserError("unauthorized", "The webhook's X-Spark-Signature is missing or wrong.");
  }
  try {
    const event = eventSchema.parse(parseBoundedJson(String(body)));
    return Date.now() - Date.parse(event.data.created) < MAX_AGE_MS ? event : undefined;
  } catch {
    return undefined;
  }
}

interface Webhook {
  id: string;
  name: string;
  targetUrl: string;
  status: string;
}

/** Makes our two webhooks exist and be active; Webex switches off one that keeps failing. Others are left alone. */
export async function registerWebhooks(api: WebexApi, target: { targetUrl: string; secret: string }, renew: boolean) {
  const existing = await api.list<Webhook>("webhooks", {});
  for (const resource of RESOURCES) {
    const name = `Trunkline ${resource}`;
    const hook = existing.find((one) => one.name === name);
    if (!hook) await api.json("POST", "webhooks", { ...target, name, resource, event: "created" });
    else if (renew || hook.status !== "active" || hook.targetUrl !== target.targetUrl) {
      await api.json("PUT", pathOf("webhooks", hook.id), { ...target, name, status: "active" });
    }
  }
}
