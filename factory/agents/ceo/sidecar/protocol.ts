// What the engine sends and is sent. The Python side is in connection.py.

export type Emit = (event: Record<string, unknown>) => void;

export type Route = { provider: string; model: string; token: string; upstream: string };

export type Tool = { name: string; description: string; parameters: Record<string, unknown>; ends_turn: boolean };

export class Failure extends Error {
  kind: "provider" | "stopped";

  constructor(kind: Failure["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export type Result = { id: string; output: string; failed: boolean };

const waiting = new Map<string, (result: Result) => void>();

/** Have the engine run a tool. */
export function forward(emit: Emit, id: string, tool: string, args: unknown, signal?: AbortSignal): Promise<Result> {
  return new Promise<Result>((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
    waiting.set(id, resolve);
    emit({ call: id, tool, arguments: args });
  }).finally(() => waiting.delete(id));
}

export function deliver(result: Result): void {
  waiting.get(result.id)?.(result);
}
