/** The role's MCP servers, through pi's own client. No `mcp.json` is read, as the agent could write one. */
import type { ExtensionAPI, ExtensionFactory } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import type { Pi, Setup } from "./setup.ts";

const START_MS = 60_000;

export function connectServers(library: Pi, link: Link, setup: Setup): ExtensionFactory[] {
  const servers = Object.entries(setup.mcp).map(([name, server]) => ({
    name,
    config: { ...server, exposure: "direct" as const },
    source: "the role's settings",
    scope: "extension" as const,
  }));
  if (!servers.length) return [];

  let looked = false;
  const reportMissing = (pi: ExtensionAPI) =>
    void pi.on("turn_start", () => {
      if (looked) return;
      looked = true;
      const tools = pi.getActiveTools();
      for (const { name } of servers) {
        const prefix = `mcp__${name.replaceAll("-", "_")}__`;
        if (!tools.some((tool) => tool.startsWith(prefix))) link.tell({ type: "Lacks", server: name });
      }
    });
  const loadConfig = () => ({ servers, errors: [], autoEnableCodemode: false });
  return [library.createMcpExtension({ loadConfig, startupWaitMs: START_MS }), reportMissing];
}
