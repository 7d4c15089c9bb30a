import { type Plan, secret } from "../plan.ts";
import { text } from "../read.ts";

export const agentOf = (plan: Plan, name: unknown) => (text(name) ? plan.agent(String(name)) : undefined);

export function secretOf(value: unknown) {
  const unset = /^\$\{(\w+)\}$/.exec(text(value) ?? "")?.[1];
  if (unset) throw new Error(`${unset} is set neither in its .env nor in the environment.`);
  return secret(text(value));
}
