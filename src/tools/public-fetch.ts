// Fetches a URL that a stranger chose, without letting it reach this machine or its network.
import { lookup } from "node:dns";
import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { UserError } from "../core/errors.ts";

const MAX_REDIRECTS = 5;

interface FetchOptions {
  signal: AbortSignal;
  maxBytes: number;
  mayReach?: (address: string) => boolean;
}

export function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  // Only 2000::/3 is routed on the internet.
  const isRouted = address.kind() === "ipv4" || address.match(ipaddr.parseCIDR("2000::/3"));
  return isRouted && address.range() === "unicast";
}

function open(url: URL, { signal, mayReach = isPublicAddress }: FetchOptions): Promise<IncomingMessage> {
  const refusal = new UserError("forbidden", "That is a private address.");
  if (!["http:", "https:"].includes(url.protocol)) throw new UserError("invalid", "That is not a web address.");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && !mayReach(host)) throw refusal;
  // The socket connects to the very addresses that were checked, so a second answer from DNS cannot differ.
  const checkedLookup: LookupFunction = (name, options, done) =>
    lookup(name, { ...options, all: true }, (error, found) => {
      const first = found?.[0];
      if (error || !first || !found.every(({ address }) => mayReach(address))) done(error ?? refusal, "");
      else done(null, options.all ? found : first.address, first.family);
    });
  const get = url.protocol === "https:" ? getHttps : getHttp;
  const options = { signal, agent: false, lookup: checkedLookup, headers: { "user-agent": "Trunkline" } };
  return new Promise((resolve, reject) => get(url, options, resolve).on("error", reject));
}

async function readUpTo(response: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of response) {
    sizeBytes += chunk.length;
    if (sizeBytes > maxBytes) throw new UserError("too_large", "That file is too large.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function fetchPublic(address: string, options: FetchOptions): Promise<Buffer> {
  let url = new URL(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await open(url, options);
    const { statusCode, headers } = response;
    if (statusCode === 200) return readUpTo(response, options.maxBytes);
    response.destroy();
    if (!headers.location) throw new UserError("unavailable", `The server answered ${statusCode}.`);
    url = new URL(headers.location, url);
  }
  throw new UserError("unavailable", "There were too many redirects.");
}
