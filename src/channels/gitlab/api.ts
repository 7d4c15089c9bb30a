import type { GitLabSettings } from "../../config/schema/gitlab.ts";
import type { Place } from "../../core/address.ts";
import { Failure } from "../failure.ts";
import { RestApi, unreadable } from "../rest.ts";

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

const FAILURES = {
  401: new Failure("GitLab refuses the token", {
    remedy: "put a valid one in channels.gitlab.token",
    verdict: "fatal",
  }),
  403: new Failure("GitLab denies this", {
    remedy: "the token needs the api scope, and its account the Reporter role",
    verdict: "fatal",
  }),
  404: new Failure("GitLab has no such thing, or the bot's account cannot see it", { status: 404, verdict: "refused" }),
};

export const explain = () => unreadable("GitLab");

export function gitlabApi({ host, token }: Pick<GitLabSettings, "host" | "token">): RestApi {
  const url = `${host.replace(/\/+$/, "")}/api/v4`;
  return new RestApi({ platform: "GitLab", url, token, failures: FAILURES, retryAfterSeconds: 60 });
}

/** A chat is `42/issues/7`, `42/merge_requests/7` or `42/commits/<sha>`. An item's internal notes are a chat apart. */
export function itemAt({ chat, thread }: Place) {
  const [, projectId, kind, id = "", internal] = CHAT.exec(chat) ?? [];
  if (!kind) throw new Failure(`"${chat}" is no place on GitLab, unlike 42/issues/7`, { verdict: "refused" });
  const project = `projects/${projectId}`;
  const path = `${project}/${kind === "commits" ? "repository/" : ""}${kind}/${id}`;
  const discussion = thread && `${path}/discussions/${encodeURIComponent(thread.replace(/^~/, ""))}`;
  return { project, kind, id, path, discussion, isInternal: Boolean(internal) };
}
