// The jobs and hooks that heartbeat.md and AGENTS.md declare. The scheduler takes them, and the persona is what is left.
import { parseMarkdown } from "../core/front-matter.ts";

const HEADING = /^ {0,3}(#{1,6})\s+(\S.{0,199})/;
const FIELD =
  /^\s*(?:[-*]\s+)?\**(cron|schedule|interval|timezone|active(?:\shours)?|instruction)\**\s*:(?:\*\*)?\s*(.*)$/i;

export interface Declaration {
  kind: "heartbeat" | "cron" | "hook";
  name: string;
  /** By the lower-case first word of the field's name. */
  fields: Partial<Record<string, string>>;
}

interface Line {
  text: string;
  /** Examples in code and comments declare nothing. */
  kind: "prose" | "code" | "comment";
}

interface Section {
  level: number;
  name: string;
  /** With its heading. */
  lines: Line[];
}

function* linesOf(markdown: string): Generator<Line> {
  let fence: string | undefined;
  let isInComment = false;
  for (const text of markdown.split("\n")) {
    const marker = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text.slice(0, 200))?.[1];
    if (fence) {
      if (marker?.startsWith(fence)) fence = undefined;
      yield { text, kind: "code" };
    } else if (isInComment || /^\s*<!--/.test(text)) {
      isInComment = !text.includes("-->");
      yield { text, kind: "comment" };
    } else {
      fence = marker;
      yield { text, kind: fence ? "code" : "prose" };
    }
  }
}

const withoutComments = (text: string) => text.replace(/<!--[^<>]*-->/g, "").trimEnd();

function sectionsOf(markdown: string): Section[] {
  // What comes before any heading needs a name only in heartbeat.md.
  const sections: Section[] = [{ level: 0, name: "heartbeat", lines: [] }];
  for (const line of linesOf(markdown)) {
    const [, hashes, name = ""] = (line.kind === "prose" && HEADING.exec(withoutComments(line.text))) || [];
    if (hashes) sections.push({ level: hashes.length, name: name.replace(/\s+#+$/, ""), lines: [] });
    sections.at(-1)?.lines.push(line);
  }
  return sections;
}

/** An instruction goes on until the next field, and may hold code. */
function fieldsOf({ lines }: Section): Declaration["fields"] {
  const fields: Declaration["fields"] = {};
  let current: string | undefined;
  for (const line of lines.filter(({ kind }) => kind !== "comment")) {
    const text = line.kind === "code" ? line.text : withoutComments(line.text);
    const [, label, value] = (line.kind === "prose" && FIELD.exec(text)) || [];
    const key = label?.toLowerCase().split(/\s/)[0];
    if (key && fields[key] === undefined) {
      current = key;
      fields[key] = value;
    } else if (current === "instruction" && (line.kind === "code" || !["", "---"].includes(text))) {
      fields.instruction += fields.instruction ? `\n${text}` : text;
    }
  }
  return fields;
}

function kindUnder(heading: string): Declaration["kind"] | undefined {
  if (/^cron\s*jobs:?$/i.test(heading)) return "cron";
  return /^hooks:?$/i.test(heading) ? "hook" : undefined;
}

/** A "Hooks" section that declares none, as in a React project, stays in the `rest`. */
export function splitDeclarations(fileName: string, text: string): { declarations: Declaration[]; rest: string } {
  const isHeartbeat = fileName.toLowerCase() === "heartbeat.md";
  const sections = sectionsOf(parseMarkdown(text).body);
  const declarations: Declaration[] = [];
  const taken = new Set<Section | undefined>();
  let group: Section | undefined;
  for (const section of sections) {
    if (group && section.level <= group.level) group = undefined;
    const kind = isHeartbeat ? "heartbeat" : group && kindUnder(group.name);
    const fields = fieldsOf(section);
    if (kind && (kind === "hook" ? fields.instruction : Object.keys(fields).length > 0)) {
      declarations.push({ kind, name: section.name, fields });
      taken.add(section).add(group);
    } else if (kindUnder(section.name)) {
      group = section;
    }
  }
  const kept = sections.flatMap((section) => (taken.has(section) ? [] : section.lines.map((line) => line.text)));
  return { declarations, rest: kept.join("\n").trim() };
}
