import type { Task as TaskFields } from "../../../src/boards/cards.ts";
import type { BoardCard } from "../../ui/card-work.tsx";

export type Task = TaskFields & BoardCard;
export type Status = Task["status"];

export const PATH = "/api/v1/tasks";
export const COLUMNS: Record<Status, string> = { todo: "To do", in_progress: "In progress", done: "Done" };
export const STATUSES = Object.keys(COLUMNS) as Status[];
export const PRIORITIES: Task["priority"][] = ["urgent", "high", "medium", "low"];

export function byUrgency(a: Task, b: Task): number {
  const dueOf = (task: Task) => task.due_date ?? "9999";
  return PRIORITIES.indexOf(a.priority) - PRIORITIES.indexOf(b.priority) || dueOf(a).localeCompare(dueOf(b));
}
