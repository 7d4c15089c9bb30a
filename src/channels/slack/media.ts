import type { WebClient } from "@slack/web-api";
import type { SlackSettings } from "../../config/schema/slack.ts";
import type { RemoteFile } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { kindOf } from "../inbound.ts";
import { explain } from "./client.ts";

export interface SlackFile {
  id: string;
  name?: string;
  mimetype?: string;
  subtype?: string;
  size?: number;
}

export function filesOf(files: SlackFile[] = []): RemoteFile[] | undefined {
  if (files.length === 0) return undefined;
  return files.map(({ id, name, mimetype: mediaType, subtype, size }) => {
    return { ref: id, kind: subtype === "slack_audio" ? "voice" : kindOf(mediaType), name, mediaType, sizeBytes: size };
  });
}

/** A file that is kept elsewhere, such as on Google Drive, has that site's address. The token must not go there. */
function isSlacks(address: string, apiUrl: string): boolean {
  const { origin } = new URL(address);
  return origin === new URL(apiUrl).origin || /^https:\/\/[\w.-]+\.slack(-gov)?\.com$/.test(origin);
}

export async function downloadFile(web: WebClient, { apiUrl, token }: SlackSettings, { ref }: RemoteFile) {
  try {
    const address = (await web.files.info({ file: ref })).file?.url_private;
    if (address && isSlacks(address, apiUrl)) {
      const response = await fetch(address, { headers: { authorization: `Bearer ${token}` } });
      const isSignInPage = response.redirected && response.headers.get("content-type")?.startsWith("text/html");
      if (response.ok && response.body && !isSignInPage) return response.body;
    }
  } catch (error) {
    throw explain(error);
  }
  throw new UserError("not_found", "Slack did not hand over the file. Upload the file itself, rather than a link.");
}
