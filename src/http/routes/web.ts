import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Context } from "hono";
import { accepts } from "hono/accepts";
import { getMimeType } from "hono/utils/mime";
import { UserError } from "../../core/errors.ts";
import { type Route, route } from "../route.ts";

/** Beside the bundled program. */
const FOLDER = new URL("web/", import.meta.url);
const FILE_NAME = /^(assets\/)?\w[\w.-]*\.(js|css|svg|png|txt|webmanifest)$/;
const COMPRESSED_ENDINGS: Record<string, string> = { br: ".br", gzip: ".gz" };

const read = (name: string) => readFile(new URL(name, FOLDER)).catch(() => undefined);

function policyFor(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' blob: data:",
    "connect-src 'self'",
    "manifest-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

async function sendPage(context: Context): Promise<Response> {
  const page = await read("index.html");
  if (!page) throw new UserError("unavailable", "The web app is not built. Run `npm run build`.");
  const nonce = randomBytes(16).toString("base64");
  context.header("content-security-policy", policyFor(nonce));
  context.header("referrer-policy", "same-origin");
  return context.html(page.toString().replaceAll("CSP_NONCE", nonce));
}

async function sendFile(context: Context, name: string): Promise<Response> {
  // Only these are precompressed, and only their names change with their content.
  const isAsset = name.startsWith("assets/");
  const encoding = accepts(context, {
    header: "Accept-Encoding",
    supports: isAsset ? Object.keys(COMPRESSED_ENDINGS) : [],
    default: "identity",
    match: (offered, { supports }) =>
      supports.find((wanted) => offered.some(({ type, q }) => type === wanted && q > 0)) ?? "identity",
  });
  const ending = COMPRESSED_ENDINGS[encoding] ?? "";
  const bytes = await read(name + ending);
  if (!bytes) throw new UserError("not_found", "The web app has no such file. Reload the page.");
  if (ending) context.header("content-encoding", encoding);
  context.header("cache-control", isAsset ? "public, max-age=31536000, immutable" : "public, max-age=3600");
  context.header("vary", "accept-encoding");
  context.header("content-type", getMimeType(name));
  return context.body(bytes);
}

export function webRoutes(): Route[] {
  const open = { access: "public", counts: "nothing", reply: "text/html" } as const;
  return [
    route("GET /", { ...open, summary: "Leads to the web app", handle: ({ context }) => context.redirect("/ui/") }),
    route("GET /ui", { ...open, summary: "The web app", handle: ({ context }) => sendPage(context) }),
    route("GET /ui/:path{.*}", {
      ...open,
      summary: "The web app's files and pages",
      handle: ({ param, context }) =>
        FILE_NAME.test(param("path")) ? sendFile(context, param("path")) : sendPage(context),
    }),
  ];
}
