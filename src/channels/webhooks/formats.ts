// How each sender signs its events, and what it calls them.
import { createHmac } from "node:crypto";
import type { WEBHOOK_TYPES } from "../../config/schema/webhooks.ts";
import { isSameSecret } from "./match.ts";

const STRIPE_TOLERANCE_SECONDS = 300;

export interface Reading {
  /** What the event filter sees, such as `issues.opened`. */
  name: string;
  title: string;
  /** Events with one subject share a cooldown. */
  subject: string;
  /** The sender's id for the event, where the signature covers one. */
  id?: string;
  /** What the agent is shown, the most telling first. */
  details: unknown;
}

export interface Format {
  isSigned(secret: string, headers: Headers, body: Buffer): boolean;
  read(payload: unknown, headers: Headers): Reading;
}

function at(payload: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], payload);
}

/** The first of these paths that holds a text or a number. */
function first(payload: unknown, ...paths: string[]): string {
  const values = paths.map((path) => at(payload, path));
  return String(values.find((value) => typeof value === "number" || (typeof value === "string" && value)) ?? "");
}

const joined = (separator: string, ...parts: (string | null)[]) => parts.filter(Boolean).join(separator);

function sign(secret: string, body: Buffer, prefix = ""): string {
  return createHmac("sha256", secret).update(prefix).update(body).digest("hex");
}

const github: Format = {
  isSigned: (secret, headers, body) => isSameSecret(headers.get("x-hub-signature-256"), `sha256=${sign(secret, body)}`),
  read(payload, headers) {
    const repository = first(payload, "repository.full_name");
    const name = joined(".", headers.get("x-github-event"), first(payload, "action"));
    const item = first(payload, "pull_request.number", "issue.number", "workflow_run.name", "check_run.name", "ref");
    const title = first(payload, "pull_request.title", "issue.title", "release.name", "head_commit.message");
    const lead = { comment: at(payload, "comment"), review: at(payload, "review") };
    const brief = { repository, sender: first(payload, "sender.login"), organization: undefined };
    return {
      name,
      title: joined(" ", repository, item, title),
      subject: joined(" ", name, repository, item),
      details: { ...lead, ...(payload as object), ...brief },
    };
  },
};

const stripe: Format = {
  isSigned(secret, headers, body) {
    const fields = (headers.get("stripe-signature") ?? "").split(",").map((field) => field.trim().split("="));
    const time = fields.find(([key]) => key === "t")?.[1];
    const expected = sign(secret, body, `${time}.`);
    const isFresh = Math.abs(Date.now() / 1000 - Number(time)) <= STRIPE_TOLERANCE_SECONDS;
    return isFresh && fields.some(([key, value]) => key === "v1" && isSameSecret(value, expected));
  },
  read(payload) {
    const name = first(payload, "type");
    const title = first(payload, "data.object.id", "related_object.id");
    return { name, title, subject: `${name} ${title}`, id: first(payload, "id"), details: payload };
  },
};

const sentry: Format = {
  isSigned: (secret, headers, body) => isSameSecret(headers.get("sentry-hook-signature"), sign(secret, body)),
  read(payload, headers) {
    const data = at(payload, "data");
    const action = first(payload, "action");
    const title = first(data, "issue.title", "event.title", "error.title", "description_title");
    const issue = first(data, "issue.id", "event.issue_id", "error.issue_id", "issue_id", "metric_alert.id") || title;
    const event = at(data, "event") ?? at(data, "error");
    // That an issue was resolved or assigned is news, not one more occurrence.
    const isOccurrence = ["created", "triggered", ""].includes(action);
    return {
      name: joined(".", headers.get("sentry-hook-resource"), action),
      title,
      subject: isOccurrence ? issue : `${issue} ${action}`,
      details: { url: at(event, "web_url"), exception: at(event, "exception.values"), ...(payload as object) },
    };
  },
};

const generic: Format = {
  isSigned(secret, headers, body) {
    const given = headers.get("x-webhook-signature") ?? headers.get("x-hub-signature-256");
    return isSameSecret(given?.replace(/^sha256=/, "").toLowerCase(), sign(secret, body));
  },
  read(payload) {
    const name = first(payload, "event", "type");
    const title = first(payload, "title", "message", "text");
    return { name, title, subject: `${name} ${first(payload, "subject") || title}`, details: payload };
  },
};

export const formats: Record<(typeof WEBHOOK_TYPES)[number], Format> = { github, stripe, sentry, generic };
