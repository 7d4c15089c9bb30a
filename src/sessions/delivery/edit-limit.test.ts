import { expect, onTestFinished, test, vi } from "vitest";
import { Progress } from "./progress.ts";

test("a live message leaves the last of a platform's edits for the result", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const turn = { id: "t", sessionId: "s", origin: { address: { channel: "webex", account: "main", chat: "1" } } };
  const live = { turn, text: "", tools: new Map(), signal: new AbortController().signal };
  const traits = { maxEdits: 10, editIntervalMs: { direct: 5000 }, typingIntervalMs: 60_000 };
  const showLive = vi.fn(() => true);
  new Progress({
    activity: { watchAll: (listener) => listener({ event: { type: "started" }, sessionId: "s", turnId: "t" }) },
    executor: { liveIn: () => live },
    sessions: { get() {} },
    courier: { showLive, signal() {} },
    channels: { find: () => ({ traits, edit() {}, split: (markdown) => [markdown] }) },
  }).start();
  for (let second = 0; second < 300; second++) {
    live.text += "word ";
    vi.advanceTimersByTime(1000);
  }
  const [_send, ...edits] = showLive.mock.calls;
  expect(edits).toHaveLength(9);
});
