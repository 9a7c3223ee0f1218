/** What the engine tells the bridge before pi starts. `command.py` writes it. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

export interface Route {
  provider: string;
  model: string;
  token: string;
  upstream: string;
}

export interface Tool {
  name: string;
  description: string;
  parameters: object;
  ends_turn: boolean;
}

export interface Setup {
  arguments: string[];
  title: string;
  conversation: string;
  engine_socket: string;
  proxy_socket: string;
  route: Route;
  model: NonNullable<ExtensionContext["model"]>;
  may_ask: boolean;
  tools: Tool[];
  context_files: string[];
  mcp: Record<string, { command: string; args: string[] }>;
  protected: string[];
  protected_reason: string;
}

export type Pi = typeof import("@earendil-works/pi-coding-agent");
