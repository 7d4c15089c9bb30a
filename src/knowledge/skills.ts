import { join } from "node:path";
import { namesIn, spellingIn } from "../core/folders.ts";
import { parseMarkdown, textField } from "../core/front-matter.ts";
import { clip, oneLine } from "../core/text.ts";
import type { Documents, Place } from "./documents.ts";

export const SKILL_NAME = /^[A-Za-z0-9][\w.-]{0,63}$/;
const SKILL_FOLDERS = ["skills", ".claude/skills", ".agents/skills"];
const MAX_DESCRIPTION_CHARS = 300;
const MAX_CACHED = 2000;

export interface Skill {
  name: string;
  description: string;
  /** Its SKILL.md. The root is its own folder, which outside a sandbox may be a link to anywhere. */
  place: Place;
}

/** Telegram's commands cannot hold a hyphen. */
const plainName = (name: string) => name.toLowerCase().replaceAll("_", "-");

function describe(text: string): string {
  const { fields, body, isBroken } = parseMarkdown(text);
  // An unquoted colon in a description is not YAML, but it is how many skills are written.
  const typed = isBroken ? /^description:(.*)/im.exec(body)?.[1] : textField(fields, "description");
  return clip(oneLine(typed || (/^[^#\s].*/m.exec(body)?.[0] ?? "")), MAX_DESCRIPTION_CHARS);
}

export class Skills {
  readonly #documents: Documents;
  readonly #descriptions = new Map<string, string>();

  constructor(documents: Documents) {
    this.#documents = documents;
  }

  /** Of two with one name, that in the earlier folder counts. */
  list(workspace: string): Skill[] {
    const skills = new Map<string, Skill>();
    for (const parent of SKILL_FOLDERS) {
      const folder = join(workspace, spellingIn(workspace, parent) ?? parent);
      for (const name of namesIn(folder)) {
        const skill = SKILL_NAME.test(name) && !skills.has(plainName(name)) && this.#read(join(folder, name), name);
        if (skill) skills.set(plainName(name), skill);
      }
    }
    return [...skills.values()];
  }

  find(workspace: string, name: string): Skill | undefined {
    return this.list(workspace).find((skill) => plainName(skill.name) === plainName(name));
  }

  /** What a model is given when it uses the skill. */
  instructions({ name, place }: Skill): string {
    const { body } = parseMarkdown(this.#documents.read(place));
    return `The skill "${name}", whose files are in ${place.root}:\n${body}`;
  }

  #read(root: string, name: string): Skill | undefined {
    const file = spellingIn(root, "SKILL.md");
    const text = file && this.#documents.tryRead({ root, file }).text;
    if (!file || !text) return undefined;
    const description = this.#descriptions.get(text) ?? describe(text);
    if (this.#descriptions.size >= MAX_CACHED) this.#descriptions.clear();
    this.#descriptions.set(text, description);
    return { name, description, place: { root, file } };
  }
}
