/** The title of the dialog in which the extension asks about a call. */
export const GATE_TITLE = "trunkline:gate";

/**
 * Runs inside Pi, which asks about nothing by itself. It holds no secret, since Pi may cache what it loads:
 * those are in the settings file beside it.
 */
export const extensionSource = (settingsPath: string) => String.raw`
import { readFileSync } from "node:fs";
import { basename, matchesGlob } from "node:path";

const { servers, providers } = JSON.parse(readFileSync(${JSON.stringify(settingsPath)}, "utf8"));

// A leading dot would hide a name from the wildcards, which it does not in ripgrep.
const undotted = (path) => path.replace(/(^|[/{,])\./g, "$1_.");

function isWanted(line, glob) {
  const path = /^(.+?)(:\d+: |-\d+- )/.exec(line)?.[1];
  if (!path) return true;
  const pattern = glob.replace(/^!?(\.?\/)*/, "");
  const name = pattern.includes("/") ? path : basename(path);
  return (matchesGlob(name, pattern) || matchesGlob(undotted(name), pattern)) !== glob.startsWith("!");
}

export default function (pi) {
  for (const [name, server] of Object.entries(servers)) pi.registerMcpServer(name, server);
  for (const [name, provider] of Object.entries(providers)) pi.registerProvider(name, provider);

  // Pi's grep takes one glob, which the gateway uses to keep secrets out. The model's own is applied to the result.
  const globByCall = new Map();

  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const use = JSON.stringify({ toolCallId, toolName, input });
    // Without the signal, an abort would wait for the answer.
    const reply = await context.ui.input("${GATE_TITLE}", use, { signal: context.signal });
    const { allowed, reason = "Refused.", changes } = JSON.parse(reply ?? "{}");
    if (!allowed) return { block: true, reason };
    if (changes?.glob && input.glob) globByCall.set(toolCallId, input.glob);
    Object.assign(input, changes);
  });

  pi.on("tool_result", ({ toolCallId, content }) => {
    const glob = globByCall.get(toolCallId);
    if (!globByCall.delete(toolCallId)) return;
    const lines = content.flatMap((part) => part.text.split("\n")).filter((line) => isWanted(line, glob));
    return { content: [{ type: "text", text: lines.join("\n") || "No matches found" }] };
  });
}
`;
