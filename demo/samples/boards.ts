import type { Sample, Scene } from "../sample.ts";

const inDays = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);

const notes: Scene = {
  prompt: "Sample: draft the upgrade notes",
  reply: "## Upgrade notes\n\n1. Make a backup.\n2. Install the new version.\n3. Restart the gateway.",
};
const backoff: Scene = {
  prompt: "Sample: backoff and jitter",
  reply: "A sample summary: clients that retry in step overload a server again. A **random** wait spreads them out.",
};

const tasks = [
  { title: "Sample: renew the certificate", priority: "urgent", project: "Ops", due_date: inDays(-2) },
  {
    title: "Sample: test a restore",
    description: "Restore last night's backup into a scratch home.",
    project: "Ops",
    due_date: inDays(5),
  },
  { title: "Sample: tidy the examples", priority: "low", project: "Docs" },
  { title: "Sample: review the retry change", status: "in_progress", priority: "high", project: "Release" },
];
const reading = [
  { title: "Sample: a tour of SQLite's log", type: "video", url: "https://example.com/wal", tags: ["storage"] },
  { title: "Sample: clocks in distributed systems", type: "paper", status: "read" },
  { title: "Sample: an old cron parser", type: "repo", status: "archived" },
];

export const boards: Sample = {
  scenes: [notes, backoff],
  async seed(api) {
    for (const task of tasks) await api("POST", "/api/v1/tasks", task);
    const task = await api<{ id: string }>("POST", "/api/v1/tasks", { title: notes.prompt, project: "Release" });
    await api("POST", `/api/v1/tasks/${task.id}/assign`, { agent: "writer" });

    for (const item of reading) await api("POST", "/api/v1/content", item);
    const item = await api<{ id: string }>("POST", "/api/v1/content", {
      title: backoff.prompt,
      url: "https://example.com/backoff",
      tags: ["reliability"],
    });
    await api("POST", `/api/v1/content/${item.id}/summarise`, {});
  },
};
