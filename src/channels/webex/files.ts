import { setTimeout as sleep } from "node:timers/promises";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { Failure } from "../failure.ts";
import { kindOf } from "../inbound.ts";
import { TRANSFER_TIMEOUT_MS } from "../rest.ts";
import { pathOf, type WebexApi } from "./api.ts";

/** Messages wait for this call, and a file can do without its name. */
const DESCRIBE_TIMEOUT_MS = 3000;
const SCAN_ATTEMPTS = 6;
const MAX_SCAN_WAIT_MS = 15_000;
const REASONS: Record<number, string> = {
  410: "Webex has removed the file, or found it infected.",
  423: "Webex is still scanning the file for malware. Send it again in a minute.",
  428: "Webex could not scan the file for malware, as happens with encrypted ones.",
};

function nameIn(disposition: string): string | undefined {
  const name = /filename="([^"]*)"/.exec(disposition)?.[1];
  // The name is encoded like a form's field.
  return name && (new URLSearchParams(`name=${name.replaceAll("&", "%26")}`).get("name") ?? name);
}

/** A message holds only a file's address. While Webex scans the file, nothing more is known. */
export async function describeFile(api: WebexApi, url: string, isVoice = false): Promise<RemoteFile> {
  const ref = url.slice(url.lastIndexOf("/") + 1);
  const head = api.request("HEAD", pathOf("contents", ref), undefined, DESCRIBE_TIMEOUT_MS);
  const headers = (await head.catch(() => undefined))?.headers;
  const mediaType = headers?.get("content-type") ?? undefined;
  return {
    ref,
    kind: isVoice ? "voice" : kindOf(mediaType),
    name: nameIn(headers?.get("content-disposition") ?? ""),
    mediaType,
    sizeBytes: Number(headers?.get("content-length")) || undefined,
  };
}

export async function downloadFile(api: WebexApi, { ref }: RemoteFile): Promise<ReadableStream<Uint8Array>> {
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await api.request("GET", pathOf("contents", ref), undefined, TRANSFER_TIMEOUT_MS);
      return response.body ?? new Blob([]).stream();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const { status = 0, retryAfterMs = 5000 } = error.facts;
      if (attempt === SCAN_ATTEMPTS || ![423, 429].includes(status)) {
        throw new UserError("unavailable", REASONS[status] ?? error.message);
      }
      await sleep(Math.min(retryAfterMs, MAX_SCAN_WAIT_MS), undefined, { ref: false });
    }
  }
}
