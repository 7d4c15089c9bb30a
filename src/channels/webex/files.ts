import { setTimeout as sleep } from "node:timers/promises";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { hasStatus, pathOf, TRANSFER_TIMEOUT_MS, type WebexApi, WebexError } from "./api.ts";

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
  const headers = (await api.request("HEAD", pathOf("contents", ref)).catch(() => undefined))?.headers;
  const mediaType = headers?.get("content-type") ?? undefined;
  const kind = (["image", "audio", "video"] as const).find((one) => mediaType?.startsWith(`${one}/`));
  return {
    ref,
    kind: isVoice ? "voice" : (kind ?? "document"),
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
      if (!(error instanceof WebexError)) throw error;
      const isWorthWaiting: boolean = attempt < SCAN_ATTEMPTS && hasStatus(error, 423, 429);
      if (!isWorthWaiting) throw new UserError("unavailable", REASONS[error.status] ?? `${error.message}.`);
      await sleep(Math.min(error.retryAfterMs, MAX_SCAN_WAIT_MS), undefined, { ref: false });
    }
  }
}
