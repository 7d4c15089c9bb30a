// The fields of the two boards, as the routes, the agents' tool and the importers all check them.
import { z } from "zod";

const title = z.string().trim().min(1).max(500);
const label = z.string().trim().max(100);
const text = z.string().max(50_000);

export const taskFields = z.object({
  title,
  description: text,
  status: z.enum(["todo", "in_progress", "done"]),
  priority: z.enum(["low", "medium", "high", "urgent"]),
  project: label,
  due_date: z.iso.date().nullable(),
});

export const readingFields = z.object({
  title,
  url: z.union([z.url({ protocol: /^https?$/ }).max(4000), z.literal("")], "write an http:// or https:// address"),
  type: z.enum(["article", "video", "paper", "repo", "other"]),
  status: z.enum(["queued", "read", "archived"]),
  source: label,
  summary: text,
  tags: z.array(label.min(1)).max(50),
});

export type Task = z.output<typeof taskFields>;
export type Reading = z.output<typeof readingFields>;

export const NEW_TASK: Task = {
  title: "",
  description: "",
  status: "todo",
  priority: "medium",
  project: "",
  due_date: null,
};
export const NEW_READING: Reading = {
  title: "",
  url: "",
  type: "article",
  status: "queued",
  source: "",
  summary: "",
  tags: [],
};
