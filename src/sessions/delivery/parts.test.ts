import { rm } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { scratchFile } from "../../../tests/support/channel-contract.ts";
import { partsOf } from "./parts.ts";

test("a file goes to its channel with its size, unless it is too large or gone", async () => {
  const { path, name } = await scratchFile("a.bin", Buffer.alloc(2 ** 21));
  const sendFile = vi.fn(async () => ({ status: "sent", messageId: "1" }));
  const delivery = { address: "chat@main:1", key: "k", body: { type: "file", path, name } };
  const send = (maxFileBytes) => partsOf(delivery, { sendFile, traits: { maxFileBytes } }, undefined)[0]();

  expect(await send(2 ** 21)).toMatchObject({ status: "sent" });
  expect(await send(2 ** 20)).toEqual({ status: "refused", reason: "A file can be at most 1 MB here." });
  await rm(path);
  expect(await send(2 ** 21)).toEqual({ status: "refused", reason: "The file is no longer there." });
  expect(sendFile.mock.calls).toMatchObject([[{ chat: "1" }, { name, sizeBytes: 2 ** 21 }]]);
});
