// Persona, memory and skills: Markdown files that are read and saved whole.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { agentFor, requireAgentAccess, requireTrusted } from "../../access/users.ts";
import { type Agent, requireAgent } from "../../config/config.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import { UserError } from "../../core/errors.ts";
import { spellingIn } from "../../core/folders.ts";
import type { Principal } from "../../core/principal.ts";
import { MAX_DOCUMENT_BYTES, type Place, placeOf, versionOf } from "../../knowledge/documents.ts";
import type { Knowledge } from "../../knowledge/index.ts";
import { ownMemory } from "../../knowledge/layout.ts";
import { filesBelow, memoryShelves } from "../../knowledge/shelves.ts";
import { SKILL_NAME } from "../../knowledge/skills.ts";
import { privateScope } from "../../sessions/scope.ts";
import { restoreSecrets } from "../restore-secrets.ts";
import { type Route, route } from "../route.ts";

const PERSONA_FILES = ["CLAUDE.md", "AGENTS.md"] as const;
/** File systems take 255 for one name, and a save adds an ending to its draft. */
const MAX_PATH_BYTES = 240;

const agentQuery = z.object({ agent: z.string().optional().describe("Default: the caller's default agent.") });
const personaQuery = agentQuery.extend({ file: z.enum(PERSONA_FILES).optional() });
const memoryQuery = agentQuery.extend({
  file: z
    .string()
    .regex(/^memory(\/[^./\0][^/\0]*)*\.md$/i, "name memory.md, or a Markdown file below memory/")
    .refine((file) => !/\.md\//i.test(file), "a folder's name cannot end in .md")
    .refine((file) => Buffer.byteLength(file) <= MAX_PATH_BYTES, `use at most ${MAX_PATH_BYTES} bytes`)
    .default("memory.md"),
  private: z.stringbool().default(false).describe("The caller's own memory, in place of the agent's."),
});
const edit = z.object({
  content: z.string(),
  version: z.string().default(versionOf("")).describe("As it was read. Leave it out only for a new file."),
});
const documentReply = z.object({ file: z.string(), content: z.string(), version: z.string(), writable: z.boolean() });
const listedReply = documentReply.extend({ files: z.array(z.string()).describe("The files to choose from.") });

export function documentRoutes({ config, knowledge }: { config: LiveConfig; knowledge: Knowledge }): Route[] {
  const { documents, skills } = knowledge;
  const saving = { access: "user", body: edit, maxBodyBytes: 2 * MAX_DOCUMENT_BYTES, reply: documentReply } as const;

  function agentOf(principal: Principal, query: { agent?: string }): Agent {
    const agent = requireAgent(config.current, query.agent ?? agentFor(principal, config.current.defaultAgent));
    requireAgentAccess(principal, agent.id);
    return agent;
  }

  function view(place: Place, writable: boolean) {
    const content = documents.read(place);
    return { file: place.file, content, version: versionOf(content), writable };
  }

  function save(place: Place, { content, version }: z.output<typeof edit>) {
    documents.save(place, restoreSecrets(config.redactor, content, documents.read(place)), version);
    return view(place, true);
  }

  function personaOf(principal: Principal, query: z.output<typeof personaQuery>): Place {
    const { workspace } = agentOf(principal, query);
    return placeOf(workspace, query.file ?? PERSONA_FILES.find((file) => spellingIn(workspace, file)) ?? "CLAUDE.md");
  }

  function memoryOf(principal: Principal, query: z.output<typeof memoryQuery>): Place {
    if (query.private) return ownMemory(knowledge.folder, privateScope(principal.id));
    return placeOf(agentOf(principal, query).workspace, query.file);
  }

  function requireSkill({ workspace }: Agent, name: string) {
    const skill = skills.find(workspace, name);
    if (!skill) throw new UserError("not_found", `There is no skill "${name}".`);
    return skill;
  }

  return [
    route("GET /api/v1/persona", {
      summary: "An agent's persona",
      access: "user",
      query: personaQuery,
      reply: listedReply,
      handle: ({ principal, query }) => ({
        ...view(personaOf(principal, query), principal.trusted),
        files: [...PERSONA_FILES],
      }),
    }),
    route("PUT /api/v1/persona", {
      ...saving,
      summary: "Save a persona; 409 if it has changed meanwhile",
      query: personaQuery,
      handle({ principal, query, body }) {
        requireTrusted(principal, "change a persona");
        return save(personaOf(principal, query), body);
      },
    }),
    route("GET /api/v1/memory", {
      summary: "An agent's memory, or the caller's own",
      access: "user",
      query: memoryQuery,
      reply: listedReply,
      handle({ principal, query }) {
        const { id } = agentOf(principal, query);
        const shelf = query.private
          ? undefined
          : memoryShelves(config.current).find(({ agents }) => agents?.includes(id));
        const pages = shelf ? [...filesBelow(shelf.root)].map((file) => `memory/${file}`) : [];
        return {
          ...view(memoryOf(principal, query), query.private || principal.trusted),
          files: ["memory.md", ...pages],
        };
      },
    }),
    route("PUT /api/v1/memory", {
      ...saving,
      summary: "Save a memory file; 409 if it has changed meanwhile",
      query: memoryQuery,
      handle({ principal, query, body }) {
        if (!query.private) requireTrusted(principal, "change an agent's memory");
        return save(memoryOf(principal, query), body);
      },
    }),
    route("GET /api/v1/skills", {
      summary: "An agent's skills",
      access: "user",
      query: agentQuery,
      reply: z.object({ skills: z.array(z.object({ name: z.string(), description: z.string() })) }),
      handle: ({ principal, query }) => ({
        skills: skills
          .list(agentOf(principal, query).workspace)
          .map(({ name, description }) => ({ name, description })),
      }),
    }),
    route("GET /api/v1/skills/:name", {
      summary: "A skill's SKILL.md",
      access: "user",
      query: agentQuery,
      reply: documentReply,
      handle: ({ principal, query, param }) =>
        view(requireSkill(agentOf(principal, query), param("name")).place, principal.trusted),
    }),
    route("PUT /api/v1/skills/:name", {
      ...saving,
      summary: "Make a skill, or save one; 409 if it has changed meanwhile",
      query: agentQuery,
      handle({ principal, query, param, body }) {
        requireTrusted(principal, "change a skill");
        const name = param("name");
        if (!SKILL_NAME.test(name)) throw new UserError("invalid", "Name a skill with letters, digits, - and _.");
        const { workspace } = agentOf(principal, query);
        const fresh = { root: join(workspace, placeOf(workspace, `skills/${name}`).file), file: "SKILL.md" };
        return save(skills.find(workspace, name)?.place ?? fresh, body);
      },
    }),
    route("DELETE /api/v1/skills/:name", {
      summary: "Delete a skill's folder, or only the link to it",
      access: "user",
      query: agentQuery,
      reply: z.object({ deleted: z.boolean() }),
      handle({ principal, query, param }) {
        requireTrusted(principal, "delete a skill");
        rmSync(requireSkill(agentOf(principal, query), param("name")).place.root, { recursive: true });
        return { deleted: true };
      },
    }),
  ];
}
