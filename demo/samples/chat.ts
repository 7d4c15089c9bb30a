import type { Sample, Scene } from "../sample.ts";

const retries: Scene = {
  prompt: "Sample: add backoff to the retry loop",
  act: "RUN[[ls]]",
  reply: `Each attempt now waits **twice as long** as the last, up to 30 seconds:

\`\`\`ts
export function delayMs(attempt: number): number {
  const ceiling = Math.min(30_000, 500 * 2 ** attempt);
  return ceiling * Math.random(); // so that clients do not retry in step
}
\`\`\``,
};

const stores: Scene = {
  prompt: "Sample: compare two ways to store sessions",
  reply: `For one machine, SQLite is the simpler choice.

| | SQLite | PostgreSQL |
|---|---|---|
| Setup | One file | A server |
| Writers at once | One | Many |
| Search | FTS5 | \`tsvector\` |

Move when a second machine needs to write.`,
};

const release: Scene = {
  prompt: "Sample: plan the next release",
  reply: `## Release plan

- [x] Freeze the schema
- [ ] Write the upgrade notes
- [ ] Tag the release

> The upgrade notes take longest, so start there.`,
};

const notes: Scene = {
  prompt: "Sample: start a folder for the notes",
  act: "RUN[[mkdir notes && touch notes/backoff.md]]",
  reply: "I have your decision. The tool's line above shows whether the command ran.",
};

export const chat: Sample = {
  scenes: [retries, stores, release, notes],
  async seed(api) {
    const conversations = [
      { session_id: "sample-release", agent: "writer", scene: release },
      { session_id: "sample-stores", agent: "coder", scene: stores },
      { session_id: "sample-retries", agent: "coder", scene: retries },
    ];
    for (const { scene, ...session } of conversations) {
      await api("POST", "/api/v1/sessions/create", session);
      await api("POST", `/api/v1/sessions/${session.session_id}/execute`, { query: scene.prompt });
    }
    // This one stays open, waiting for an approval.
    await api("POST", "/api/v1/sessions/sample-retries/turns", { query: notes.prompt });
  },
};
