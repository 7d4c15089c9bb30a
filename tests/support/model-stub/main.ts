// Runs the scripted model as its own process: `tsx main.ts [port]`.
import { startModelStub } from "./index.ts";

const { url } = await startModelStub(Number(process.argv[2] ?? 0));
console.log(url);
