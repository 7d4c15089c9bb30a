import { afterAll, describe } from "vitest";
import { startModelStub } from "../../../tests/support/model-stub/index.ts";
import { runtimeContract } from "../../../tests/support/runtime-contract.ts";
import { createRuntime } from "./index.ts";

const stub = await startModelStub();
afterAll(() => stub.close());

const NO_TOKEN = "it is briefed from the transcript instead";

describe.each(["anthropic", "openai"])("api on %s", (api) => {
  runtimeContract({
    createRuntime,
    launch: () => ({ model: "stub-model", provider: { api, baseUrl: `${stub.url}/v1`, apiKey: "dummy" } }),
    readCall: (path) => `read ${JSON.stringify({ path })}`,
    writeCall: (path, content) => `write ${JSON.stringify({ path, content })}`,
    skip: {
      "resumes a conversation from its token": NO_TOKEN,
      "reports an unknown token as a lost session": NO_TOKEN,
    },
  });
});
