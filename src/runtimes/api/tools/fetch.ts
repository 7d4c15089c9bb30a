import { z } from "zod";
import { systemCode } from "../../../core/errors.ts";
import type { ToolResult } from "../../../core/runtime.ts";
import { asData, clip } from "../../../core/text.ts";
import { defineTool, type ToolContext } from "./tool.ts";

const MAX_BYTES = 2_000_000;
const MAX_REDIRECTS = 5;
const TIMEOUT_SECONDS = 30;
const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT_TYPE = /^text\/|json|xml|javascript|yaml|^$/i;

function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error("Only http and https URLs can be fetched.");
  if (url.username || url.password) throw new Error("A URL with a name or password in it cannot be fetched.");
  return url;
}

/** Drops what a reader would not see. Each pattern also ends at the end of the text, so a hostile page costs one pass. */
function readable(html: string): string {
  return html
    .replace(/<!--.*?(?:-->|$)|<(script|style|svg)\b.*?(?:<\/\1>|$)/gis, "")
    .replace(/<(\/?[a-z!][a-z\d]*)[^>]*(?:>|$)/gi, (tag, name: string) => {
      if (/^\/?(p|div|br|li|tr|pre|h\d|title)$/i.test(name)) return "\n";
      const target = name === "a" && /\shref="([^"#][^"]{0,300})"/.exec(tag)?.[1];
      if (target) return `[${target}] `;
      return /^t[dh]$/i.test(name) ? " " : "";
    })
    .split("\n")
    .filter((line) => line.trim())
    .join("\n");
}

async function textOf(response: Response): Promise<string> {
  const type = response.headers.get("content-type") ?? "";
  if (!TEXT_TYPE.test(type)) return `[Not text: ${type}]`;
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes >= MAX_BYTES) break;
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  return /html/i.test(type) ? readable(text) : text;
}

/** The page, or the URL that it redirects to. */
async function visit(url: URL, { signal, maxChars }: ToolContext): Promise<ToolResult | URL> {
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const done = new AbortController();
  try {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.any([signal, timeout, done.signal]) });
    const location = response.headers.get("location");
    if (location && REDIRECTS.includes(response.status)) return webUrl(location, url);
    const page = asData(clip(url.href, 200), clip(await textOf(response), maxChars));
    return response.ok ? { text: page } : { text: `HTTP ${response.status}\n${page}`, failed: true };
  } catch (error) {
    if (timeout.aborted) throw new Error(`${url.host} did not answer within ${TIMEOUT_SECONDS} seconds.`);
    if (!(error instanceof TypeError)) throw error;
    throw new Error(`${url.host} could not be fetched (${systemCode(error.cause) ?? error.message}).`);
  } finally {
    // Frees the connection when the body was left unread.
    done.abort();
  }
}

export const fetchPage = defineTool({
  name: "fetch",
  description: "Get the text at an http(s) URL.",
  input: { url: z.string() },
  prepare(input) {
    const first = webUrl(input.url);
    return {
      action: { kind: "fetch", url: first.href },
      async run(context) {
        let url = first;
        for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
          const outcome = await visit(url, context);
          if (!(outcome instanceof URL)) return outcome;
          if (outcome.host !== url.host) await context.permit({ kind: "fetch", url: outcome.href });
          url = outcome;
        }
        throw new Error(`Gave up after ${MAX_REDIRECTS} redirects.`);
      },
    };
  },
});
