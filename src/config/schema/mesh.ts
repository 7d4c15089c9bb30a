import { z } from "zod";
import { count, name, seconds, secret, webUrl } from "./common.ts";

export const peerSchema = z.strictObject({
  name: name.describe("What it is called in `peer/agent`."),
  url: webUrl
    .refine((url) => !/^\w+:\/\/[^/]*@/.test(url), 'leave out the user and password, and use "token"')
    .describe("Where its agent card is found. Its token goes to this origin and no other."),
  token: secret("The bearer token that it gave this gateway.").optional(),
  users: z.array(z.string()).default([]).describe("Who may give it work, besides owners."),
});

export type Peer = z.output<typeof peerSchema>;

const haveOwnNames = (peers: Peer[]) => new Set(peers.map((peer) => peer.name.toLowerCase())).size === peers.length;

export const meshSchema = z.strictObject({
  peers: z.array(peerSchema).refine(haveOwnNames, "two peers have the same name").default([]),
  share: z.array(z.string()).optional().describe("The agents that A2A callers can reach. Default: the default agent."),
  maxHops: count(3, "How many times a task may pass from one machine to another."),
  waitSeconds: seconds(3600, "How long a task waits for a peer that cannot be reached."),
});
