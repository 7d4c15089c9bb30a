import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { systemCode } from "../core/errors.ts";
import { SECRET_GLOBS } from "../core/secret-files.ts";

interface Starter {
  name: string;
  description?: string;
  /** One folder for each area that the agent works in. */
  domains: string[];
}

const PARA = {
  projects: "Work with an end: one note for each project.",
  areas: "Standing responsibilities, and the decisions made about them.",
  resources: "Reference material.",
  archive: "What is finished or no longer true.",
};

const WIKI_SKILL = `---
name: wiki
description: Look things up in the wiki, and write down what is worth keeping.
---

Before you answer from memory about an earlier decision or project, search with the recall tool:
give it words, then the id of an entry to read that whole.

When a conversation settles something that will matter again, save it with the remember tool,
with "in" set to "wiki" and a title:

- One subject for each article. The same title adds to the one that exists, and "replaces" corrects it.
- Begin with the conclusion, and say where it comes from.
- An article is private to this person or group. Never set "everyone" for what was said in private.
`;

function filesOf({ name, description, domains }: Starter): [path: string, text: string][] {
  const instructions = [
    `# ${name}`,
    description || "Say here what this agent is for, and how it should sound.",
    "## Rules",
    "- Keep lasting facts with the remember tool, which keeps each person's apart.\n" +
      "- All of your users can read `memory/`: put only common notes there, and list them in `memory/INDEX.md`.\n" +
      "- Keep secrets in `.env`, and never in a note or a reply.",
  ];
  const readme = [
    `# ${name}`,
    "The workspace of a Trunkline agent.",
    "| Path | Holds |\n|---|---|\n| `AGENTS.md` | Its instructions, jobs and hooks |\n" +
      "| `memory.md`, `memory/` | What it remembers |\n| `skills/` | One folder with a `SKILL.md` for each skill |\n" +
      "| `domains/` | One folder for each area of its work |",
  ];
  const index = Object.entries(PARA).map(([folder, purpose]) => `- [${folder}/](${folder}/): ${purpose}`);
  return [
    ["AGENTS.md", `${instructions.join("\n\n")}\n`],
    ["README.md", `${readme.join("\n\n")}\n`],
    ["memory.md", "# Memory\n"],
    ["memory/INDEX.md", `# Index\n\n${index.join("\n")}\n`],
    ...Object.keys(PARA).map((folder): [string, string] => [`memory/${folder}/.gitkeep`, ""]),
    ["skills/wiki/SKILL.md", WIKI_SKILL],
    ...domains.map((domain): [string, string] => [`domains/${domain}/README.md`, `# ${domain}\n`]),
    [".gitignore", `# Secrets\n${SECRET_GLOBS.join("\n")}\n!.env.example\n`],
  ];
}

/** Writes the starter kit, and returns the files that it made. It never overwrites one. */
export function scaffoldWorkspace(workspace: string, starter: Starter): string[] {
  return filesOf(starter).flatMap(([file, text]) => {
    const path = join(workspace, file);
    mkdirSync(dirname(path), { recursive: true });
    try {
      writeFileSync(path, text, { flag: "wx" });
      return file;
    } catch (error) {
      if (systemCode(error) === "EEXIST") return [];
      throw error;
    }
  });
}
