/** What the engine tells the bridge before pi starts. `command.py` writes it. */

export interface Route {
  provider: string;
  api: string;
  model: string;
  token: string;
  upstream: string;
  context_window: number | null;
  max_tokens: number | null;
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
  thinking: string;
  may_ask: boolean;
  tools: Tool[];
  context_files: string[];
  mcp: Record<string, { command: string; args: string[] }>;
  protected: string[];
  protected_reason: string;
}

export type Pi = typeof import("@earendil-works/pi-coding-agent");
