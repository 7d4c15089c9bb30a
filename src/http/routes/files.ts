import { createReadStream, existsSync } from "node:fs";
import { Readable } from "node:stream";
import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import { visibleSession } from "../../sessions/direct.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import { type Attachment, requireSize } from "../../workspaces/attachments.ts";
import { incomingOf } from "../body.ts";
import { presenter } from "../present.ts";
import { type Route, route } from "../route.ts";

export const fileSchema = z.object({
  id: z.string(),
  name: z.string(),
  url: z.string(),
  size: z.number().optional().describe("Bytes. Absent once the file has expired."),
  image_type: z.string().optional().describe("Set for a picture that `url` shows in place."),
  transcript: z.string().optional(),
});

const presentFile = presenter(fileSchema);

export function viewFile(file: Pick<Attachment, "id" | "name"> & Partial<Attachment>): z.input<typeof fileSchema> {
  return presentFile({ ...file, url: `/api/v1/files/${file.id}`, size: file.sizeBytes });
}

/** A turn may be given only files of its own session. */
export function uploadsIn({ attachments }: Pipeline, sessionId: string, ids: string[] = []): Attachment[] {
  return [...new Set(ids)].map((id) => {
    const file = attachments.get(id);
    if (file?.sessionId !== sessionId) throw new UserError("not_found", `This session has no file "${id}".`);
    return file;
  });
}

export function fileRoutes(parts: Pipeline): Route[] {
  const { attachments, transcriber, sessions } = parts;
  return [
    route("POST /api/v1/sessions/:id/files", {
      summary: "Upload the raw body as a file, to name in `attachments`. With `voice=true` it is transcribed",
      access: "user",
      query: z.object({ name: z.string().min(1).max(1000), voice: z.stringbool().default(false) }),
      reply: fileSchema,
      status: 201,
      async handle({ principal, param, query, context }) {
        const keeper = { sessionId: visibleSession(parts, principal, param("id")).id, sender: principal };
        const incoming = incomingOf(context);
        if (incoming.headers["content-type"]?.startsWith("multipart/")) {
          throw new UserError("invalid", "Send the file's bytes as the body, not as a form.");
        }
        requireSize(Number(incoming.headers["content-length"] ?? 0));
        if (query.voice) transcriber.requireSetUp();
        const file = await attachments.save(keeper, query.name, incoming.iterator({ destroyOnReturn: false }));
        return viewFile(query.voice ? await transcriber.transcribe(file) : file);
      },
    }),
    route("GET /api/v1/files/:id", {
      summary: "Download a file of a conversation",
      access: "user",
      reply: "application/octet-stream",
      handle({ principal, param, context }) {
        const file = attachments.get(param("id"));
        const scope = file && sessions.get(file.sessionId)?.scope;
        if (!file || !scope || !maySee(principal, scope) || !existsSync(file.path)) {
          throw new UserError("not_found", "There is no such file.");
        }
        // Only raster images are shown in place: HTML or SVG would run with the viewer's login.
        const disposition = file.imageType ? "inline" : "attachment";
        const name = encodeURIComponent(file.name).replaceAll("'", "%27");
        const headers = {
          "content-length": String(file.sizeBytes),
          "content-type": file.imageType ?? "application/octet-stream",
          "content-disposition": `${disposition}; filename*=UTF-8''${name}`,
          "content-security-policy": "default-src 'none'; sandbox",
        };
        // Nothing would read a stream that was opened for HEAD, so its file would stay open.
        if (context.req.method === "HEAD") return context.body(null, 200, headers);
        return context.body(Readable.toWeb(createReadStream(file.path)) as ReadableStream, 200, headers);
      },
    }),
  ];
}
