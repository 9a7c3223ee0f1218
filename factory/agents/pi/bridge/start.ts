/**
 * Runs interactive pi with the bridge built in: `node start.ts PI_PACKAGE SETUP_FILE`.
 * Handing pi the extension itself spares it loading a TypeScript compiler at each start.
 * Without a setup file it only loads the code, which fills Node's compile cache.
 */
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { guardFiles } from "./files.ts";
import { Link } from "./link.ts";
import { connectServers } from "./mcp.ts";
import { Messages } from "./messages.ts";
import { describeProvider, warmUp } from "./model.ts";
import { holdPane } from "./pane.ts";
import { reportProgress } from "./progress.ts";
import { startRelay } from "./relay.ts";
import type { Pi, Setup } from "./setup.ts";
import { registerTools } from "./tools.ts";

/** pi resumes in the folder that the conversation's header names, and a worktree may have moved. */
function moveConversationHere(file: string): void {
  if (!existsSync(file)) return;
  const bytes = readFileSync(file);
  const end = bytes.indexOf("\n");
  if (end < 0) return writeFileSync(file, ""); // pi was killed while writing the header
  const header = JSON.parse(bytes.toString("utf8", 0, end));
  if (header.cwd === process.cwd()) return;
  const moved = Buffer.from(JSON.stringify({ ...header, cwd: process.cwd() }));
  writeFileSync(`${file}.moved`, Buffer.concat([moved, bytes.subarray(end)]), { mode: 0o600, flush: true });
  renameSync(`${file}.moved`, file);
}

async function run(setup: Setup): Promise<void> {
  process.title = "pi";
  process.emitWarning = () => {};
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi" });
  delete process.env.NODE_COMPILE_CACHE; // the agent's commands must not inherit it
  moveConversationHere(setup.conversation);

  // These outlive `/reload`, which runs the extension again.
  const provider = describeProvider(setup, await startRelay(setup.proxy_socket));
  const link = new Link(setup.engine_socket);
  const messages = new Messages(link, setup.conversation);

  await library.main(setup.arguments, {
    extensionFactories: [
      {
        name: "factory",
        hidden: true,
        factory(pi) {
          pi.registerProvider(setup.route.provider, provider);
          holdPane(pi, library, setup);
          guardFiles(pi, library, setup);
          registerTools(pi, link, setup);
          reportProgress(pi, link);
          messages.attach(pi);
          pi.on("session_start", (event, ctx) => {
            if (event.reason === "startup") void warmUp(ctx).then(() => link.dial(() => messages.state()));
          });
        },
      },
      ...connectServers(library, link, setup),
    ],
  });
}

const [piPackage, setupFile] = process.argv.slice(2);
const load = (file: string) => import(pathToFileURL(join(piPackage, "dist/bundle", file)).href);
const library: Pi = await load("index.js");
if (setupFile) {
  await run(JSON.parse(readFileSync(setupFile, "utf8")));
} else {
  const formats = /^(openai-completions|openai-responses|anthropic-messages|google-generative-ai)-/;
  for (const chunk of readdirSync(join(piPackage, "dist/bundle/chunks"))) {
    if (formats.test(chunk)) await load(`chunks/${chunk}`);
  }
}
