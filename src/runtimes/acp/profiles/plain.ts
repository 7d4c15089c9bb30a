// Agents of which we know only what the protocol promises, and it lets them run a tool without asking.
import type { Profile } from "../profile.ts";

export function custom(name: string): Profile {
  return {
    title: name,
    signIn: "sign in with its own command",
    traits: { prewarm: true, gatesReads: false, actsUnasked: true, readsFiles: [] },
    prepare: () => ({ args: [] }),
  };
}

export const devin: Profile = {
  ...custom("Devin"),
  command: "devin",
  signIn: "run `devin auth login`",
  prepare: () => ({ args: ["acp"] }),
};
