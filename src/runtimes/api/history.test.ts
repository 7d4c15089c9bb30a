import fc from "fast-check";
import { expect, test } from "vitest";
import { History, textMessage } from "./history.ts";

test("fitting keeps the prompt, opens with the user, and never parts a call from its result", () => {
  const step = fc.array(fc.nat(9000), { minLength: 1, maxLength: 5 });
  const turns = fc.array(fc.array(step, { maxLength: 8 }), { minLength: 1, maxLength: 20 });
  const property = fc.property(turns, (turns) => {
    const history = new History();
    const check = (prompt: string) => {
      history.fit(2000);
      const parts = history.messages.flatMap((message) => message.content);
      const ids = (type: string) => parts.filter((part) => part.type === type).map((part) => part.toolCallId);
      expect(history.tokens).toBeLessThanOrEqual(2000);
      expect(history.messages[0].role).toBe("user");
      expect(parts.some((part) => part.text === prompt)).toBe(true);
      expect(ids("tool-result")).toEqual(ids("tool-call"));
    };
    for (const [turn, steps] of turns.entries()) {
      history.addPrompt({ context: "", prompt: `prompt ${turn}`, images: [] });
      check(`prompt ${turn}`);
      for (const [step, sizes] of steps.entries()) {
        const named = sizes.map((_, call) => ({ toolCallId: `${turn}.${step}.${call}`, toolName: "read" }));
        const output = (call: number) => ({ type: "text", value: "語".repeat(sizes[call]) });
        history.add(
          { role: "assistant", content: named.map((each) => ({ type: "tool-call", ...each, input: {} })) },
          {
            role: "tool",
            content: named.map((each, call) => ({ type: "tool-result", ...each, output: output(call) })),
          },
        );
        check(`prompt ${turn}`);
      }
      history.add(textMessage("assistant", "done ".repeat(100)));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
