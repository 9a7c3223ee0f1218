// The CEO's sidecar: an HTTP server on a Unix socket. Each answer is a stream of JSON lines that ends in `done` or `error`.
import { realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { registerHooks } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { deliver, type Emit, Failure } from "./protocol.ts";

const [socket, database, packages] = process.argv.slice(2);

// The engine holds our input open, so its end means that the engine has gone, however it went.
process.stdin.on("close", () => process.exit(0)).resume();
process.umask(0o077);

// Our packages are installed elsewhere. Resolving them as pi-durable does gives both of us the same pi-ai.
const parentURL = pathToFileURL(realpathSync(join(packages, "node_modules/@earendil-works/pi-durable/package.json"))).href;
const here = new URL(".", import.meta.url).href;
registerHooks({
  resolve: (name, from, next) =>
    next(name, name.startsWith("@earendil-works/") && from.parentURL?.startsWith(here) ? { ...from, parentURL } : from),
});

// Each half is loaded on first use.
const conversation = () => import("./conversation.ts");
const routes: Record<string, (body: any, emit: Emit, gone: AbortSignal) => Promise<unknown>> = {
  "/ask": async (body, emit) => (await conversation()).ask(database, body, emit),
  "/result": async (body) => deliver(body),
  "/abort": async () => (await conversation()).abort(),
  "/plan": async (body, emit, gone) => (await import("./oma.ts")).plan(body, emit, gone),
  "/rank": async (body) => (await import("./oma.ts")).rank(body),
};

// JSON leaves these three as they are, and line readers break on them.
const escapeBreaks = (text: string) =>
  text.replace(/[\u0085\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

const server = createServer(async (request, response) => {
  const emit: Emit = (event) => void response.write(`${escapeBreaks(JSON.stringify(event))}\n`);
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  try {
    emit({ done: (await routes[request.url ?? ""](await json(request), emit, gone.signal)) ?? null });
  } catch (error) {
    if (!(error instanceof Failure)) console.error(error);
    emit({ error: error instanceof Failure ? error.message : String(error), kind: error instanceof Failure ? error.kind : "fault" });
  }
  response.end();
});
rmSync(socket, { force: true });
server.listen(socket, () => console.log("ready"));
