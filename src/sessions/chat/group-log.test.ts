import { expect, test } from "vitest";
import { Store } from "../../store/store.ts";
import { GroupLog, groupLogSchema } from "./group-log.ts";

test("a mention that opens a thread comes with the chat's earlier messages, and later ones with the thread's", () => {
  const store = new Store(":memory:");
  store.migrate([groupLogSchema]);
  const log = new GroupLog(store);
  const chat = { channel: "slack", account: "main", chat: "C1" };
  const thread = { ...chat, thread: "1.2" };
  const hear = (address, text) => log.hear(address, { dedupeKey: text, sender: { id: "U1", name: "Owner" }, text });
  const unseen = (...args) => log.takeUnseen(thread, { id: "s", agent: "main" }, ...args).map(({ text }) => text);

  hear(chat, "the build is red");
  expect(unseen(hear(thread, "why?"), true)).toEqual(["the build is red"]);
  hear(chat, "lunch");
  hear(thread, "a clue");
  expect(unseen(hear(thread, "and now?"))).toEqual(["a clue"]);
});
