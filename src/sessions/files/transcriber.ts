import { openAsBlob } from "node:fs";
import { basename, dirname } from "node:path";
import type { Readable } from "node:stream";
import { z } from "zod";
import type { LiveConfig } from "../../config/live-config.ts";
import { settlesWithin } from "../../core/async.ts";
import { systemCode, UserError } from "../../core/errors.ts";
import type { Logger } from "../../core/log.ts";
import { clipStart } from "../../core/text.ts";
import type { Supervisor } from "../../runtimes/process/supervisor.ts";
import type { Attachment, Attachments } from "../../workspaces/attachments.ts";

const MAX_TRANSCRIPT_CHARS = 50_000;
const HOW_TO_SET_UP =
  "Voice notes are not set up. In the config, set voice.url to a Whisper endpoint such as " +
  "https://api.openai.com/v1 (with voice.apiKey), or voice.command to a local program such as whisper.cpp.";

const whisperReply = z.object({ text: z.string() });
const failure = (why: string) => new UserError("unavailable", `Transcription failed: ${why}.`);

/** Reads to the end, so that the program is not held up, and keeps only a little more than a transcript can be. */
async function readText(stream: Readable): Promise<string> {
  let text = "";
  for await (const piece of stream.setEncoding("utf8")) text = (text + piece).slice(-2 * MAX_TRANSCRIPT_CHARS);
  return text;
}

interface TranscriberParts {
  config: LiveConfig;
  supervisor: Supervisor;
  attachments: Attachments;
  log: Logger;
}

/** Turns a voice note into text, through a Whisper endpoint or a local program. */
export class Transcriber {
  readonly #parts: TranscriberParts;

  constructor(parts: TranscriberParts) {
    this.#parts = parts;
  }

  requireSetUp(): void {
    const { url, command } = this.#parts.config.current.voice;
    if (!url && !command) throw new UserError("invalid", HOW_TO_SET_UP);
  }

  async transcribe(file: Attachment): Promise<Attachment> {
    this.requireSetUp();
    const { config, attachments } = this.#parts;
    const { command } = config.current.voice;
    const heard = (await (command ? this.#run(command, file) : this.#post(file))).trim();
    if (!heard) throw failure("no speech was heard");
    if (heard.length > MAX_TRANSCRIPT_CHARS) throw failure("it has more than 50,000 characters, so send it in parts");
    return attachments.setTranscript(file, heard);
  }

  async #post({ path }: Attachment): Promise<string> {
    const { url = "", apiKey, model, language, timeout } = this.#parts.config.current.voice;
    const body = new FormData();
    body.set("file", await openAsBlob(path), basename(path));
    body.set("model", model);
    if (language) body.set("language", language);
    const headers = apiKey ? { authorization: `Bearer ${apiKey}` } : undefined;
    const endpoint = url.replace(/(\/audio\/transcriptions)?\/*$/, "/audio/transcriptions");
    const signal = AbortSignal.timeout(Math.ceil(timeout * 1000));
    const response = await fetch(endpoint, { method: "POST", headers, body, signal }).catch(() => {
      throw failure(signal.aborted ? "voice.url did not answer in time" : "voice.url cannot be reached");
    });
    const reply = whisperReply.safeParse(await response.json().catch(() => undefined));
    if (!response.ok) throw failure(`voice.url answered ${response.status}`);
    if (!reply.success) throw failure("voice.url did not answer with a transcript");
    return reply.data.text;
  }

  async #run([command = "", ...given]: string[], { path }: Attachment): Promise<string> {
    const { config, supervisor, log } = this.#parts;
    const template = given.some((arg) => arg.includes("{file}")) ? given : [...given, "{file}"];
    const args = template.map((arg) => arg.replaceAll("{file}", () => path));
    const { PATH = "", HOME = "", LANG = "C.UTF-8" } = process.env;
    const request = { command, args, cwd: dirname(path), env: { PATH, HOME, LANG } };
    const child = await supervisor.spawn(request).catch((error) => {
      throw failure(`voice.command could not start (${systemCode(error) ?? "unknown error"})`);
    });
    child.process.stdin.end();
    const streams = [child.process.stdout, child.process.stderr];
    const output = Promise.all(streams.map((stream) => readText(stream).catch(() => "")));
    const isInTime = await settlesWithin(Promise.all([child.exited, output]), config.current.voice.timeout * 1000);
    await child.stop();
    if (!isInTime) throw failure("voice.command did not finish in time");

    const [stdout = "", stderr = ""] = await output;
    const exitCode = await child.exited;
    if (exitCode === 0) return stdout;
    log.warn({ exitCode, stderr: clipStart(stderr, 1000) }, "voice.command failed");
    throw failure(`voice.command exited with ${exitCode}; the log has its output`);
  }
}
