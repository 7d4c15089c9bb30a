import { UserError } from "../core/errors.ts";
import type { Principal } from "../core/principal.ts";
import type { ModelInfo } from "../core/runtime.ts";
import type { SessionSettings } from "../core/turn.ts";
import type { Pipeline } from "./index.ts";
import { recipeFor } from "./run/recipes.ts";
import { changeSettings, DEFAULT_MODEL, type SettingsWish } from "./settings.ts";
import { targetOf } from "./target.ts";

const MAX_LISTED = 40;
const RELEASE_DATE = /20\d\d-?\d\d-?\d\d/;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
const versionOf = (id: string) => (id.replace(RELEASE_DATE, "").match(/\d+/g) ?? []).join(".");

/** The highest version; within one, the plain name before its variants, then the latest date. */
function newestFirst({ id: a }: ModelInfo, { id: b }: ModelInfo): number {
  const compare = (x: string, y: string) => x.localeCompare(y, "en", { numeric: true });
  return compare(versionOf(b), versionOf(a)) || a.length - b.length || compare(b, a);
}

/** The model that people mean by what they typed. Throws with the choices when there is none. */
export function matchModel(models: ModelInfo[], typed: string): string {
  const wanted = wordsOf(typed);
  const spaced = (text = "") => ` ${wordsOf(text).join(" ")} `;
  const phrase = spaced(typed);
  const hasEveryWord = (name: string) =>
    wanted.every((word) => wordsOf(name).some((part) => (/\d/.test(word) ? part === word : part.includes(word))));
  const fromStrictToLoose: ((model: ModelInfo) => boolean)[] = [
    ({ id }) => id === typed,
    ({ id, name }) => spaced(id) === phrase || spaced(name) === phrase,
    ({ id, name }) => spaced(id).includes(phrase) || spaced(name).includes(phrase),
    ({ id, name }) => hasEveryWord(id) || hasEveryWord(name ?? ""),
  ];
  for (const fits of wanted.length > 0 ? fromStrictToLoose : []) {
    const [best] = models.filter(fits).sort(newestFirst);
    if (best) return best.id;
  }
  // Some CLIs list only aliases, such as `sonnet`, and also take the full names behind them.
  const extendsAlias = /^\S+\d\S*$/.test(typed) && models.some(({ id }) => wanted.slice(1).includes(id));
  if (models.length === 0 || extendsAlias) return typed;
  const choices = models.slice(0, MAX_LISTED).map(({ id }) => id);
  const more = models.length > MAX_LISTED ? "; /model list has the rest" : "";
  throw new UserError("not_found", `No model matches "${typed}". Choose one of: ${choices.join(", ")}${more}.`);
}

/** The wish with its model as the runtime spells it. If the runtime can give no list, the name stands as typed. */
export async function withModelResolved(
  parts: Pick<Pipeline, "config" | "sessions" | "runtimes" | "prompts" | "attachments" | "pool">,
  current: Partial<SessionSettings> & { agent: string },
  sender: Principal,
  { model: typed, ...rest }: SettingsWish,
): Promise<SettingsWish> {
  const isSettled = typed === undefined || typed.toLowerCase() === DEFAULT_MODEL || sender.pin?.model;
  if (isSettled) return { ...rest, model: typed };
  const settings = { runtime: null, model: null, ...current, ...changeSettings(parts, current, sender, rest) };
  const target = targetOf(parts.config.current, settings, sender);
  if (typed === target.model) return { ...rest, model: typed };
  const models = await parts.pool.models(await recipeFor(parts, target)).catch(() => []);
  return { ...rest, model: matchModel(models, typed) };
}
