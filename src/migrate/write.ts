import {
  constants,
  copyFileSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { pino } from "pino";
import { LOCAL_OWNER } from "../access/users.ts";
import { createBoards } from "../boards/board.ts";
import { Inbox } from "../sessions/chat/inbox.ts";
import { privateScope } from "../sessions/scope.ts";
import { SessionRecords } from "../sessions/session-records.ts";
import { Transcript } from "../sessions/transcript.ts";
import type { Store } from "../store/store.ts";
import type { FileCopy, PlannedRecord } from "./plan.ts";

export const exists = (path: string) => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** A file appears whole or not at all, since the next run would keep half of one. */
export function writeCopy(copy: FileCopy, isCopied: (source: string) => boolean): void {
  mkdirSync(dirname(copy.to), { recursive: true });
  if ("from" in copy && lstatSync(copy.from).isSymbolicLink()) {
    const written = readlinkSync(copy.from);
    const target = resolve(dirname(copy.from), written);
    symlinkSync(isCopied(target) ? written : target, copy.to);
    return;
  }
  const draft = `${copy.to}.${process.pid}.tmp`;
  try {
    if ("text" in copy) writeFileSync(draft, copy.text);
    else copyFileSync(copy.from, draft, constants.COPYFILE_FICLONE);
    linkSync(draft, copy.to);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The sources name no owner of these, so they go where only owners can read them. */
export function writeRecord(store: Store, record: PlannedRecord): void {
  const scope = privateScope(LOCAL_OWNER.id);
  if (record.kind === "task") createBoards(store).tasks.add(scope, record.fields, record);
  else if (record.kind === "reading") createBoards(store).reading.add(scope, record.fields, record);
  else if (record.kind === "pairing") {
    const account = { channel: "whatsapp", account: "main" };
    const inbox = new Inbox(store, pino({ enabled: false }), { handle: async () => {}, mayOvertake: () => false });
    if (inbox.recall(account, "creds")) throw new Error("This gateway is linked to a number already.");
    inbox.receive(account, [], record.state);
  } else {
    const sessions = new SessionRecords(store);
    if (sessions.get(record.id)) return;
    store.transaction(() => {
      const session = sessions.create(scope, { agent: record.agent }, record.id);
      sessions.touch(session.id, record.title);
      for (const message of record.messages) new Transcript(store).add(session, message);
    });
  }
}
