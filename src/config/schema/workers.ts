import { z } from "zod";
import { count, name, seconds, secret } from "./common.ts";

const URL_HINT = 'write it as "nats://host:4222", and put credentials in "user" and "password", or "token"';
const url = z.string(URL_HINT).regex(/^(nats|tls):\/\/(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?\/?$/i, URL_HINT);
const file = (description: string) => z.string().min(1).optional().describe(description);

export const workersSchema = z.strictObject({
  url: z
    .union([url, z.array(url).min(1)], URL_HINT)
    .transform((urls) => [urls].flat())
    .describe("The NATS server, which must have JetStream on, or a list of a cluster's servers."),
  user: z.string().optional().describe("The NATS user."),
  password: secret("That user's password.").optional(),
  token: secret("A NATS token, in place of a user.").optional(),
  credsFile: file("A NATS `.creds` file, in place of a user."),
  tls: z
    .union([
      z.boolean(),
      z.strictObject({
        caFile: file("The authority that signed the server's certificate. Default: the usual ones."),
        certFile: file("This machine's certificate, where the server asks for one."),
        keyFile: file("That certificate's key."),
      }),
    ])
    .optional()
    .describe("Default: required, unless the server is on this machine."),
  group: name.default("trunkline").describe("Shared by one gateway and its workers. Each gateway needs its own."),
  leaseSeconds: z.number().min(1).max(300).default(15).describe("A machine that is silent this long counts as dead."),
  turns: count(8, "On a worker: the turns that it runs at once; more wait."),
  drainSeconds: seconds(600, "On a worker: how long running turns may go on after it is told to stop."),
});

export type WorkerSettings = z.output<typeof workersSchema>;
