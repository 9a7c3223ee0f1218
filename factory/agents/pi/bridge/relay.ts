/** A loopback port that leads to the proxy's socket, so pi's address outlives the engine and needs no network. */
import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { REDIAL_MS } from "./link.ts";

// An `import` would also load Node's own fetch client, which pi replaces.
export const { createServer, request } = process.getBuiltinModule("node:http");

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function forward(socketPath: string, from: IncomingMessage, body: Buffer, to: ServerResponse): void {
  if (to.destroyed) return;
  // The first segment is only for pi to read: see `describeProvider`.
  const path = from.url!.replace(/^\/[^/]*/, "");
  const onward = request({ socketPath, path, method: from.method, headers: from.headers, agent: false }, (reply) => {
    to.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    pipeline(reply, to, () => {});
  });
  const hangUp = () => onward.destroy();
  to.once("close", hangUp);
  onward.on("error", (error: NodeJS.ErrnoException) => {
    to.off("close", hangUp);
    // Only a request that never left is sent again: one that did may have been paid for.
    if (error.syscall === "connect") setTimeout(() => forward(socketPath, from, body, to), REDIAL_MS);
    else to.destroy();
  });
  onward.end(body);
}

export function startRelay(socketPath: string): Promise<string> {
  const server = createServer({ keepAliveTimeout: 0 }, (from, to) => {
    buffer(from).then(
      (body) => forward(socketPath, from, body, to),
      () => to.destroy(),
    );
  });
  return listen(server);
}
