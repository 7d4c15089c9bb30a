import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { fetchPublic, isPublicAddress } from "./public-fetch.ts";

it("tells public addresses from the rest", () => {
  const v4 = [
    "127.0.0.1",
    "0.0.0.0",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.1.1",
    "100.64.0.1",
    "224.0.0.1",
  ];
  const v6 = ["::1", "::", "fd00::1", "fe80::1", "::ffff:10.0.0.1", "::a00:1", "64:ff9b::a00:1", "2002:a00:1::"];
  expect([...v4, ...v6].filter(isPublicAddress)).toEqual([]);
  expect(["8.8.8.8", "2606:4700::1"].every(isPublicAddress)).toBe(true);
});

it("checks the address after DNS and on every redirect, and bounds the size", async () => {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    if (request.url === "/moved") response.writeHead(302, { location: "/picture" });
    response.end("bytes");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const get = (host, more) =>
    fetchPublic(`http://${host}:${server.address().port}/moved`, {
      signal: AbortSignal.timeout(5000),
      maxBytes: 9,
      ...more,
    });

  await expect(get("127.0.0.1")).rejects.toThrow("private address");
  await expect(get("localhost")).rejects.toThrow("private address");
  expect(asked).toEqual([]);
  await expect(get("127.0.0.1", { mayReach: () => asked.length === 0 })).rejects.toThrow("private address");
  expect(asked).toEqual(["/moved"]);
  expect(String(await get("127.0.0.1", { mayReach: () => true }))).toBe("bytes");
  await expect(get("127.0.0.1", { mayReach: () => true, maxBytes: 2 })).rejects.toThrow("too large");
});
