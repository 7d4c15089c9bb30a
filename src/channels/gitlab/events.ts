// The parts of GitLab's webhook bodies that we read.
import { z } from "zod";

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
const people = z.array(z.object({ id: z.number() })).default([]);
const change = z.object({ previous: people, current: people }).optional();
const item = z.object({ iid: z.number(), title: text, description: text });
const common = {
  user: z.object({ id: z.number(), username: text, name: text }),
  project: z.object({ id: z.number(), path_with_namespace: text }),
};

const noteEvent = z.object({
  ...common,
  object_kind: z.literal("note"),
  event_type: text,
  object_attributes: z.object({
    id: z.number(),
    note: text,
    action: text,
    type: text,
    discussion_id: text,
    commit_id: text,
    system: z.boolean().nullish(),
    internal: z.boolean().nullish(),
    position: z.object({ new_path: text, new_line: z.number().nullish(), old_line: z.number().nullish() }).nullish(),
  }),
  issue: item.nullish(),
  merge_request: item.nullish(),
});

const itemEvent = z.object({
  ...common,
  object_kind: z.enum(["issue", "work_item", "merge_request"]),
  object_attributes: item.extend({ action: text, updated_at: text }),
  changes: z.object({ assignees: change, reviewers: change }).nullish(),
});

const pipelineEvent = z.object({
  ...common,
  object_kind: z.literal("pipeline"),
  object_attributes: z.object({ id: z.number(), status: text, ref: text, sha: text, finished_at: text }),
  merge_request: item.extend({ target_project_id: z.number().optional() }).nullish(),
  builds: z.array(z.object({ id: z.number(), name: text, stage: text, status: text })).default([]),
});

export const gitlabEvent = z.discriminatedUnion("object_kind", [noteEvent, itemEvent, pipelineEvent]);

export type GitLabEvent = z.output<typeof gitlabEvent>;
export type NoteEvent = z.output<typeof noteEvent>;
export type ItemEvent = z.output<typeof itemEvent>;
export type PipelineEvent = z.output<typeof pipelineEvent>;
