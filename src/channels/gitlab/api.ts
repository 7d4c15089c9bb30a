import type { GitLabSettings } from "../../config/schema/gitlab.ts";
import type { Place } from "../../core/address.ts";
import { UserError } from "../../core/errors.ts";

const TIMEOUT_MS = 30_000;
const CHAT = /^(\d+)\/(issues|merge_requests|commits)\/([\da-f]+)(\/internal)?$/;

export interface Note {
  id: number;
  body: string;
  system?: boolean;
  internal?: boolean;
  confidential?: boolean;
  author: { id: number; username: string };
  position?: { new_path?: string; new_line?: number | null } | null;
}

export class GitLabError extends UserError {
  /** Zero when no answer came. */
  readonly status: number;
  readonly retryAfterMs: number;

  constructor(response?: Response) {
    const status = response?.status ?? 0;
    const remedies: Record<number, string> = {
      0: "GitLab did not answer. Check channels.gitlab.host and the network.",
      401: "GitLab refuses the token. Put a valid one in channels.gitlab.token.",
      403: "GitLab denies this. The token needs the api scope, and its account the Reporter role.",
      404: "GitLab has no such thing, or the bot's account cannot see it.",
    };
    super("unavailable", remedies[status] ?? `GitLab answered with status ${status}.`);
    this.status = status;
    this.retryAfterMs = 1000 * (Number(response?.headers.get("retry-after")) || 60);
  }
}

/** A chat is `42/issues/7`, `42/merge_requests/7` or `42/commits/<sha>`. An item's internal notes are a chat apart. */
export function itemAt({ chat, thread }: Place) {
  const [, projectId, kind, id = "", internal] = CHAT.exec(chat) ?? [];
  if (!kind) throw new UserError("invalid", `"${chat}" is no place on GitLab. Write it like 42/issues/7.`);
  const project = `projects/${projectId}`;
  const path = `${project}/${kind === "commits" ? "repository/" : ""}${kind}/${id}`;
  const discussion = thread && `${path}/discussions/${encodeURIComponent(thread.replace(/^~/, ""))}`;
  return { project, kind, id, path, discussion, isInternal: Boolean(internal) };
}

export class GitLabApi {
  readonly #settings: Pick<GitLabSettings, "host" | "token">;

  constructor(settings: Pick<GitLabSettings, "host" | "token">) {
    this.#settings = settings;
  }

  async request(method: string, path: string, body?: object, timeoutMs = TIMEOUT_MS): Promise<Response> {
    const { host, token } = this.#settings;
    const isJson = body && !(body instanceof FormData);
    const response = await fetch(`${host.replace(/\/+$/, "")}/api/v4/${path}`, {
      method,
      // Unlike PRIVATE-TOKEN, this header does not follow a redirect to another server.
      headers: { authorization: `Bearer ${token.trim()}`, ...(isJson && { "content-type": "application/json" }) },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
      // A redirected POST would become a GET, and look like success.
      redirect: method === "GET" ? "follow" : "manual",
      signal: AbortSignal.timeout(timeoutMs),
    }).catch(() => undefined);
    if (response?.ok) return response;
    await response?.body?.cancel();
    throw new GitLabError(response);
  }

  async json<Reply>(...args: Parameters<GitLabApi["request"]>): Promise<Reply> {
    return (await (await this.request(...args)).json()) as Reply;
  }
}
