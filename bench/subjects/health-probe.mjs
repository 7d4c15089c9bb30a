// Asks for /health until its input closes, then prints how long each answer took. As a process of its own, it is not
// held up by the benchmark's other clients.
import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const PAUSE_MS = 25;

const [url, token] = process.argv.slice(2);
const samplesMs = [];
process.stdin.resume();
while (!process.stdin.readableEnded) {
  const startedAtMs = performance.now();
  const [response] = await once(get(url, { headers: { authorization: `Bearer ${token}` } }), "response");
  await text(response);
  if (response.statusCode !== 200) throw new Error(`/health answered ${response.statusCode}.`);
  samplesMs.push(performance.now() - startedAtMs);
  await sleep(PAUSE_MS);
}
console.log(JSON.stringify(samplesMs));
