import type { Sample, Scene } from "../sample.ts";

const JOBS = "/api/v1/scheduler/jobs";

const standup: Scene = {
  prompt: "Sample: list the open pull requests",
  reply: "Two sample pull requests are open:\n\n- **Add backoff** needs a review.\n- **Fix a typo** can be merged.",
};
const inbox: Scene = { prompt: "Sample: check the inbox", reply: "HEARTBEAT_OK" };

export const scheduler: Sample = {
  config: { hooks: { "sample-audit": { event: "tool.after", matcher: "shell", command: "true", enabled: false } } },
  scenes: [standup, inbox],
  async seed(api) {
    const add = (job: object) => api<{ id: string }>("POST", JOBS, { notify: false, ...job });
    const { id } = await add({ name: "Sample: standup", schedule: "weekdays at 9", task: standup.prompt });
    await api("POST", `${JOBS}/${id}/run`, {});
    await add({
      name: "Sample: weekly digest",
      schedule: "Fridays at 17:00",
      task: "Sample: sum up the week",
      agent: "writer",
      enabled: false,
    });
    await add({ name: "Sample: inbox", schedule: "every 30 minutes", task: inbox.prompt, heartbeat: true });
  },
};
