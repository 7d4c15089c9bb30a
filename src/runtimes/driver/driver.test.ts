import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { COPILOT } from "../clis.ts";
import { modelFailure } from "./failures.ts";
import { patchAction } from "./tool-calls.ts";
import { Turn } from "./turn.ts";

const launch = { workspace: "/app", env: {}, maxSteps: 5 };

it.each([
  [undefined, "Error: 401 Unauthorized", "auth"],
  [400, "API key not valid. Please pass a valid API key.", "auth"],
  [400, "Your credit balance is too low", "quota"],
  [429, "Too many tokens per minute", "quota"],
  [undefined, "You have exceeded your monthly quota", "quota"],
  [400, "The field api_key is unknown", "rejected"],
  [undefined, "The model x is not supported", "rejected"],
  [undefined, "The catalog in use is broken", "transient"],
  [529, "Overloaded", "transient"],
])("reads %s %j as %s", (status, text, kind) => {
  expect(modelFailure(COPILOT, launch, { status, text }).kind).toBe(kind);
});

it("reads every part of a wait", () => {
  const before = Date.now();
  const { resetsAtMs } = modelFailure(COPILOT, launch, { status: 429, text: "Please try again in 1h59m30s." });
  expect(resetsAtMs - before).toBeGreaterThanOrEqual(7_170_000);
});

it("finds a reset time in any text, or none", () => {
  const pieces = fc.array(fc.constantFrom("try again in ", "retry in ~", "1", ".", "9", " ", "ms", "s", "h"));
  const property = fc.property(pieces, (words) => {
    const before = Date.now();
    const { resetsAtMs = before } = modelFailure(COPILOT, launch, { status: 429, text: words.join("") });
    expect(resetsAtMs).toBeGreaterThanOrEqual(before);
  });
  fc.assert(property, { seed: 3, examples: [[["try again in .s"]], [["retry in 1.2.3s"]]] });
});

it("finds every file of a patch, and leaves a doubtful patch to be asked about", () => {
  const patch = "*** Add File: a\n+x\n  *** Update File:../b\n*** Move to: c";
  expect(patchAction(patch, launch).paths).toEqual(["/app/a", "/b", "/app/c"]);
  for (const doubtful of ["nothing", "*** Add File:  a\n+x"]) expect(patchAction(doubtful, launch)).toBeUndefined();
});

it("lets a CLI retry for ten seconds, counted afresh after progress", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const turn = new Turn({ signal: new AbortController().signal }, COPILOT, launch);
  for (const progress of [true, false]) {
    turn.troubled({ status: 429, text: "" });
    vi.advanceTimersByTime(9999);
    expect(turn.working).toBe(true);
    if (progress) turn.say("back");
  }
  vi.advanceTimersByTime(1);
  expect(turn.stopping.failure.kind).toBe("quota");
});
