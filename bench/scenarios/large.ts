import type { Turn } from "../../src/core/turn.ts";
import { audiencesFor } from "../../src/knowledge/index.ts";
import type { Lab } from "../lab.ts";
import { largeHome, openParts, words } from "../large-store.ts";
import { medianOf, timeLaterTurns, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import type { Server } from "../subjects/subject.ts";
import { trunkline } from "../subjects/trunkline.ts";

const SCOPES = ["user:u1"];

/** Timed inside this process. `work` returns what it found, so that finding nothing cannot count as speed. */
function inProcess(
  about: Pick<Scenario, "name" | "title" | "target">,
  work: (parts: ReturnType<typeof openParts>) => Promise<{ length: number }> | { length: number },
): Scenario {
  return {
    ...about,
    unit: "ms",
    hasNoFloor: true,
    async measure() {
      const parts = openParts(await largeHome());
      let found = 0;
      const median = await medianOf(101, async () => {
        const startedAtMs = performance.now();
        found += (await work(parts)).length > 0 ? 1 : 0;
        return performance.now() - startedAtMs;
      });
      await parts.knowledge.library.stop();
      parts.store.close();
      if (found <= 50) throw new Error(`${about.name} found nothing in most of its samples.`);
      return median;
    },
  };
}

function besideEmpty(name: string, title: string, time: (start: () => Promise<Server>) => Promise<number>): Scenario {
  const timeIn = (lab: Lab, home: string) => time(() => trunkline(lab, { runtime: "api", home }));
  return {
    name,
    title,
    unit: "ms",
    target: { value: (emptyMs) => emptyMs * 1.5 },
    hasNoFloor: true,
    measure: async (_subject, lab) => timeIn(lab, await largeHome()),
    bare: { "empty store": (lab) => timeIn(lab, lab.newHome()) },
  };
}

export const largeStoreScenarios: Scenario[] = [
  inProcess({ name: "history", title: "A page of history, large store", target: { value: 20 } }, ({ transcript }) =>
    transcript.page("s5000", { limit: 200 }),
  ),
  inProcess({ name: "search", title: "Searching messages, large store", target: { value: 100 } }, ({ transcript }) =>
    transcript.search(words(1), undefined, 1000),
  ),
  inProcess(
    { name: "wiki-search", title: "Searching the wiki, large store", target: { value: 100 } },
    ({ knowledge }) =>
      knowledge.library.search({
        kinds: ["wiki"],
        audiences: audiencesFor(SCOPES, ["main"]),
        words: words(2),
        limit: 100,
      }),
  ),
  inProcess({ name: "context", title: "Context assembly, large store", target: { value: 10 } }, ({ prompts }) => {
    const sender = { id: "u1", role: "member" };
    const turn = {
      id: "t",
      sessionId: "s1",
      agent: "main",
      text: words(30),
      sender,
      origin: { source: "http" },
    } as Turn;
    const context = prompts.perTurn(turn, {
      key: "",
      isFresh: false,
      workspace: "/nowhere",
      systemPrompt: "",
      readsFiles: [],
      scopes: SCOPES,
    });
    return context.match(/\(id \w+\)/g) ?? [];
  }),
  besideEmpty("large-start", "Start to healthy, large store", (start) =>
    medianOf(5, () => using(start(), async ({ startMs }) => startMs)),
  ),
  besideEmpty("large-turn", "A later turn, `api`, large store", (start) => using(start(), timeLaterTurns)),
];
