import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { readTextFile } from "../core/files.ts";
import { Inbox } from "../sessions/chat/inbox.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "./plan.ts";

const KEY_FILE =
  /^(pre-key|session|sender-key-memory|sender-key|app-state-sync-key|app-state-sync-version|lid-mapping|device-list|tctoken|identity-key)-(.+)\.json$/;

/** Baileys writes `/` as `__` in a file's name, and `:` as `-`. */
function keyOf(file: string): string | undefined {
  if (file === "creds.json") return "creds";
  const [, type, id] = KEY_FILE.exec(file) ?? [];
  return id && `${type}:${id.replaceAll("__", "/").replaceAll("--", "::")}`;
}

function link(store: Store, state: Record<string, string>): void {
  const account = { channel: "whatsapp", account: "main" };
  const inbox = new Inbox(store, pino({ enabled: false }), { handle: async () => {}, mayOvertake: () => false });
  if (inbox.recall(account, "creds")) throw new Error("This gateway is linked to a number already.");
  inbox.receive(account, [], state);
}

/** From a folder of Baileys' files, whose JSON is what the channel keeps too. */
export function addPairing(plan: Plan, folder: string): void {
  const what = "The WhatsApp pairing";
  if (plan.destination.isTaken(["channels", "whatsapp"])) return;
  if (!existsSync(join(folder, "creds.json"))) {
    plan.leave(what, `There is none in ${folder}. Run \`trunkline channel add whatsapp\`.`);
    return;
  }
  plan.attempt(what, () => {
    const state: Record<string, string> = {};
    for (const file of readdirSync(folder)) {
      const key = keyOf(file);
      if (!key) continue;
      try {
        state[key] = JSON.stringify(JSON.parse(readTextFile(join(folder, file)) ?? ""));
      } catch {
        // The parser's own message would quote the key.
        throw new Error(`${file} is damaged. Run \`trunkline channel add whatsapp\`.`);
      }
    }
    plan.addRecord("whatsapp", "WhatsApp pairing", (store) => link(store, state));
  });
}
