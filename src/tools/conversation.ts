// The tools with which an agent reaches people, earlier conversations and other agents.
import { z } from "zod";
import { formatAddress } from "../core/address.ts";
import { UserError } from "../core/errors.ts";
import { asData, oneLine } from "../core/text.ts";
import type { Pipeline } from "../sessions/index.ts";
import { scopesOfTurn } from "../sessions/learning/scopes.ts";
import type { LiveTurn } from "../sessions/run/live-turn.ts";
import { defineTool, type GatewayTool, requireAllowed } from "./toolbox.ts";

const MAX_MESSAGES_PER_TURN = 30;
const MAX_HITS = 10;
const HIT_WORDS = 64;

type Parts = Pick<Pipeline, "proactive" | "gate" | "approvals" | "transcript" | "delegation">;

function sendMessageTool({ proactive, gate }: Parts): GatewayTool {
  const sentCounts = new WeakMap<LiveTurn, number>();
  return defineTool({
    name: "send_message",
    description: "Send a message now, to this chat or `to` a user or an address such as telegram:1001.",
    input: z.object({ text: z.string().min(1), to: z.string().optional() }),
    writes: false,
    async run({ text, to }, live) {
      const { turn } = live;
      const count = (sentCounts.get(live) ?? 0) + 1;
      sentCounts.set(live, count);
      if (count > MAX_MESSAGES_PER_TURN) {
        throw new UserError("rate_limited", `One turn can send at most ${MAX_MESSAGES_PER_TURN} messages.`);
      }
      if (to && gate.modeOf(live) === "restricted") {
        throw new UserError("forbidden", "A restricted turn writes only to its own chat. Leave out `to`.");
      }

      const writer = { agent: turn.agent, turn };
      const address = proactive.resolve(writer, to || undefined);
      const mustAsk = proactive.permission(writer, address) === "ask";
      // Named with its address, so that no saved rule covers every chat.
      const name = `send_message to ${formatAddress(address)}`;
      if (mustAsk) await requireAllowed(gate, live, name, { kind: "other", input: text });
      proactive.send(writer, address, text, { agreed: mustAsk });
      return "Sent.";
    },
  });
}

export function conversationTools(parts: Parts): GatewayTool[] {
  const { approvals, transcript, delegation } = parts;
  return [
    sendMessageTool(parts),
    defineTool({
      name: "ask_user",
      description: "Ask the user a question and wait for the answer.",
      input: z.object({
        question: z.string().min(1).max(10_000),
        options: z.array(z.string().max(1000)).max(10).optional(),
      }),
      writes: false,
      async run({ question, options = [] }, live) {
        const obstacle = approvals.whyFull(live);
        if (obstacle) throw new UserError("rate_limited", `This was not asked: ${obstacle}.`);
        return (await approvals.askQuestion(live, { text: question, options })) ?? "The user did not answer.";
      },
    }),
    defineTool({
      name: "search_history",
      description: "Find earlier messages that hold all these words.",
      input: z.object({ words: z.string().min(1) }),
      writes: false,
      run({ words }, { turn }) {
        const hits = transcript
          .search(words, scopesOfTurn(turn), MAX_HITS + 1, HIT_WORDS)
          .filter(({ id }) => id !== turn.messageId)
          .slice(0, MAX_HITS);
        const lines = hits.map(({ atMs, role, snippet }) => {
          return `${new Date(atMs).toISOString().slice(0, 10)} ${role}: ${oneLine(snippet)}`;
        });
        return lines.length > 0 ? asData("earlier messages", lines.join("\n")) : "Nothing was found.";
      },
    }),
    defineTool({
      name: "delegate",
      description:
        "Give another agent a task and wait for its answer. It sees only the task. On another machine: peer/agent.",
      input: z.object({ agent: z.string().min(1), task: z.string().min(1) }),
      writes: true,
      run: async ({ agent, task }, live) => asData(`the agent ${agent}`, await delegation.run(live, agent, task)),
    }),
  ];
}
