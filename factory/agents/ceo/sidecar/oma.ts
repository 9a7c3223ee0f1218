// Open Multi Agent's coordinator and scheduler. OMA is optional, so it is loaded by path and is untyped here.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Emit, forward, type Tool } from "./protocol.ts";

type Plan = {
  package: string;
  goal: string;
  instructions: string;
  roles: Record<string, string>;
  tools: Record<string, Tool>; // by the name of the OMA tool that each one stands in for
  llm: { provider: string; model: string; base_url: string; key: string; max_tokens: number | null };
  max_turns: number;
  call_seconds: number;
};
type Rank = { package: string; tasks: { id: string; after: string[] }[] };

const planning = new AsyncLocalStorage<{ emit: Emit; signal: AbortSignal }>();

function load(folder: string): Promise<any> {
  const { exports } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  return import(pathToFileURL(join(folder, exports["."].import)).href);
}

/** The coordinator takes only OMA's own tools, which would read `.env` and the record. So the engine answers them. */
function redirectTools(oma: any, tools: Plan["tools"]): void {
  for (const builtIn of [oma.fileReadTool, oma.grepTool, oma.globTool]) {
    const tool = tools[builtIn.name];
    Object.assign(builtIn, {
      description: tool.description,
      llmInputSchema: tool.parameters,
      inputSchema: builtIn.inputSchema.pick({}).passthrough(),
      async execute(input: unknown) {
        const { emit, signal } = planning.getStore()!;
        const { output, failed } = await forward(emit, randomUUID(), tool.name, input, signal);
        return { data: output, isError: failed };
      },
    });
  }
}

export async function plan(request: Plan, emit: Emit, signal: AbortSignal) {
  const oma = await load(request.package);
  redirectTools(oma, request.tools);
  const { llm } = request;
  const orchestrator = new oma.OpenMultiAgent({
    defaultProvider: llm.provider,
    defaultModel: llm.model,
    defaultBaseURL: llm.base_url,
    defaultApiKey: llm.key,
    egressPolicy: { mode: "offline" }, // loopback only
  });
  // These agents never run. Their preset stops OMA from rejecting a task that it thinks needs a tool.
  const agents = Object.entries(request.roles).map(([name, description]) => ({ name, description, toolPreset: "full" }));
  const team = orchestrator.createTeam("factory", { name: "factory", agents });
  const coordinator = {
    instructions: request.instructions,
    tools: Object.keys(request.tools),
    maxTurns: request.max_turns,
    callTimeoutMs: request.call_seconds * 1000,
    maxTokens: llm.max_tokens ?? undefined,
  };
  const result: any = await planning.run({ emit, signal }, () =>
    orchestrator.runTeam(team, request.goal, { planOnly: true, coordinator, abortSignal: signal }),
  );
  const written = result.agentResults.get("coordinator");
  return {
    tasks: result.success ? orchestrator.createPlanArtifact(result).tasks : null,
    error: result.errorInfo ?? null,
    output: written?.output ?? "",
    calls: written?.toolCalls.length ?? 0,
  };
}

export async function rank(request: Rank): Promise<string[]> {
  const oma = await load(request.package);
  const tasks = request.tasks.map(({ id, after }) => ({ id, title: id, description: "", status: "pending", dependsOn: after }));
  return new oma.Scheduler("dependency-first").orderReadyTasks(tasks, tasks).map((task: { id: string }) => task.id);
}
