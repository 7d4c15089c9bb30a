import { z } from "zod";
import { knowledgeCommands, skillCommand } from "../../commands/knowledge.ts";
import { personaProblems } from "../../config/persona-settings.ts";
import { route } from "../../http/route.ts";
import { documentRoutes } from "../../http/routes/documents.ts";
import { noteRoutes } from "../../http/routes/notes.ts";
import { moveFolder } from "../../knowledge/layout.ts";
import { createWikiCompiler } from "../../sessions/learning/compiler.ts";
import { createFreshStarts } from "../../sessions/learning/fresh-start.ts";
import { Journal } from "../../sessions/learning/journal.ts";
import { groupScope } from "../../sessions/scope.ts";
import { knowledgeTools } from "../../tools/knowledge.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

const TICK_MS = 1000;
const SCAN_EVERY_MS = 60_000;

/** Persona, memory, skills, the wiki and the brain. Its file work happens on a timer, off the path of a turn. */
export function knowledgeFeature(services: Services): Feature {
  const { config, knowledge, prompts, commands, scheduler, log } = services;
  const journal = new Journal(services, knowledge.folder);
  const compiler = createWikiCompiler(services, knowledge, journal);
  const freshStarts = createFreshStarts(services);
  let timer: NodeJS.Timeout | undefined;
  let scanAtMs = 0;
  let failing = false;
  commands.fallback = (name, session) => skillCommand(services, name, session);
  scheduler.builtIn.push(compiler);

  async function keepUp(): Promise<void> {
    freshStarts.startDue();
    if (performance.now() >= scanAtMs) {
      scanAtMs = performance.now() + SCAN_EVERY_MS;
      void knowledge.library.scan();
    }
    await journal.archive();
    failing = false;
  }

  function report(error: unknown): void {
    if (!failing) log.error({ err: error }, "The archive could not be kept up; trying again");
    failing = true;
  }

  const compileRoute = route("POST /api/v1/wiki/compile", {
    summary: "Run the wiki's job now, on the conversations that have waited longest",
    access: "owner",
    reply: z.object({ turn_ids: z.array(z.string()), reason: z.string().nullable().describe("Why none began.") }),
    status: 202,
    async handle({ principal }) {
      const { jobs, declared } = scheduler;
      await Promise.all([journal.archive(), declared.sync()]);
      const { turnId, detail } = jobs.runNow(jobs.find(principal, compiler.id));
      return { turn_ids: turnId ? [turnId] : [], reason: detail };
    },
  });

  return {
    routes: [compileRoute, ...documentRoutes(services), ...noteRoutes(services)],
    tools: knowledgeTools(services),
    commands: knowledgeCommands(services),
    health: ({ role }) => ({
      problems: role === "owner" ? [...config.current.agents.values()].flatMap(personaProblems) : [],
    }),
    extension: {
      onFinish(turn) {
        prompts.settle(turn);
        journal.add(turn);
        compiler.onFinish(turn);
        freshStarts.postpone(turn);
      },
      async onErase(session) {
        prompts.forget(session.id);
        freshStarts.cancel(session.id);
        // A write that is under way would bring the file back.
        await journal.archive();
        await journal.erase(session);
        await compiler.erase(session.id);
      },
      onChatMoved(from, to) {
        const scopes = [groupScope(from), groupScope(to)] as const;
        journal.moveScope(...scopes);
        compiler.moveScope(...scopes);
        moveFolder(knowledge.folder, ...scopes);
        services.store.afterCommit(() => void knowledge.library.scanAfresh());
      },
    },
    start() {
      timer = setInterval(() => void keepUp().catch(report), TICK_MS).unref();
    },
    async stop() {
      clearInterval(timer);
      await Promise.all([knowledge.library.stop(), journal.archive()]);
    },
    prune: (beforeMs) => journal.prune(beforeMs),
  };
}
