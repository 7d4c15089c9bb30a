import type { Sample } from "../sample.ts";

const entries = [
  {
    title: "Sample: deploy window",
    type: "fact",
    category: "Ops",
    tags: ["deploys"],
    content: "Deploys run from Monday to Thursday, before 16:00.",
  },
  {
    title: "Sample: ideas for onboarding",
    category: "Product",
    tags: ["ideas", "docs"],
    content: "Show a first reply within a minute. Ask for a bot's token only after that.",
  },
  {
    title: "Sample: the status page",
    type: "url",
    category: "Ops",
    access: "public",
    content: "https://status.example.com",
  },
];
const article = {
  title: "Sample: how retries work",
  tags: ["reliability"],
  content: "Each attempt waits **twice as long** as the last, up to 30 seconds.\n\nAfter eight, the message is parked.",
};
const files = {
  persona: "# Sample persona\n\nYou are the team's release assistant. Answer briefly.\n",
  memory: "# Sample memory\n\n- Releases are tagged from main.\n- The changelog is written for users.\n",
  "skills/sample-release-notes":
    "---\ndescription: A sample. Use it to write the notes for a release.\n---\n\nList what changed for users since the last tag.\n",
};

export const secondBrain: Sample = {
  async seed(api) {
    for (const entry of entries) await api("POST", "/api/v1/brain", entry);
    await api("POST", "/api/v1/wiki", article);
    for (const [path, content] of Object.entries(files)) await api("PUT", `/api/v1/${path}`, { content });
  },
};
