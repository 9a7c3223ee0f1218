// The CEO's one conversation, kept by pi-durable. The engine sends one ask at a time.
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import type { Api, AssistantMessage, Model, ModelThinkingLevel } from "@earendil-works/pi-ai";
import { createModels } from "@earendil-works/pi-ai/models";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import {
  AssistantEntry,
  type Conversation,
  createRegistry,
  defineExtension,
  defineTask,
  defineTool,
  type EntryId,
  GenerationTask,
  Harness,
  hook,
  hookTask,
  LiveDoc,
  type LiveState,
  section,
  type SubmissionRecord,
  UserEntry,
} from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
import { type Emit, Failure, forward, type Route, type Tool } from "./protocol.ts";
import { proxied } from "./provider.ts";

type Ask = {
  request_id: string;
  text: string;
  route: Route;
  model: Model<Api>;
  compaction: { reserveTokens: number; keepRecentTokens: number };
  thinking: ModelThinkingLevel | "";
  proxy_url: string;
  prompt: string;
  tools: Tool[];
  max_turns: number;
  retry_ms: number;
};

// The proxy ends a request that takes too long.
const stream = { transport: "sse", maxRetries: 0, timeoutMs: 2 ** 31 - 1 } as const;
const models = createModels();
const registry = createRegistry();
let opened: Promise<{ harness: Harness; root: Conversation }> | undefined;
let retryMs = 0;
let status = 0; // of the newest model request

async function open(database: string) {
  // pi-durable judges by an error's words alone, and would retry a rejected key whose message says "timeout".
  const retry = () => ({ enabled: status !== 401 && status !== 403, maxRetries: 3, baseDelayMs: retryMs });
  const harness = await Harness.open(
    await openNodeSqliteStorage(database),
    {
      models,
      registry,
      identity: { attribution: null },
      settings: () => ({ retry: retry(), stream, toolExecution: "sequential" }),
      onReport: (report) => console.error(report),
    },
    context,
  );
  return { harness, root: await harness.root(context) };
}

// A tool's own `terminate` is ignored when another call shares its round; this task's is not.
const EndTurn = defineTask<null, { phase: "end" }, { terminate: true }>({
  name: "factory.end-turn",
  version: 1,
  initial: () => ({ phase: "end" }),
  phases: {
    end: (_task, runtime, within) =>
      runtime.commit(() => ({ status: "terminal", outcome: { status: "completed", result: { terminate: true } } }), within),
  },
  abort: (_task, runtime, within) => runtime.commit(() => ({ status: "terminal", outcome: { status: "aborted" } }), within),
});

const textOf = (message?: { content: AssistantMessage["content"] }) =>
  message?.content.map((part) => (part.type === "text" ? part.text : "")).join("") ?? "";

/** Turns the growing text of each reply into pieces, with a blank line between replies. */
function speaker(emit: Emit) {
  let said = "";
  let gap = "";
  return (text: string, complete: boolean) => {
    if (text.length > said.length) {
      emit({ text: (said ? "" : gap) + text.slice(said.length) });
      [said, gap] = [text, "\n\n"];
    }
    if (complete) said = "";
  };
}

async function configure(root: Conversation, request: Ask, emit: Emit) {
  const { route, model } = request;
  [retryMs, status] = [request.retry_ms, 0];
  models.setProvider(proxied(route, model, request.proxy_url, (code) => (status = code)));
  const tools = request.tools.map(({ name, description, parameters, ends_turn }) =>
    defineTool({
      name,
      description,
      parameters,
      replay: "safe",
      outputLimits: { maxBytes: 1_000_000, maxLines: 1_000_000 }, // the engine bounds what its tools return
      async execute(args, api, within) {
        // Providers reuse their own call ids. A task's id is unique, and the same after a restart.
        const { output, failed } = await forward(emit, `${request.request_id}/${api.taskId}`, name, args, within.abortSignal);
        return { output: [{ type: "text", text: output }], isError: failed, details: ends_turn && !failed };
      },
    }),
  );
  const endTurn = hook(GenerationTask, {
    async afterTools(_assistant, results, api, within) {
      const messages = await Promise.all(results.map(async (id) => (await api.entry(id, within))?.model?.[0]));
      const ended = messages.some((message) => message?.role === "toolResult" && message.details === true);
      return ended ? { tasks: [hookTask(EndTurn, null)] } : undefined;
    },
  });
  const sections = [section("prompt", () => request.prompt, { tag: false })];
  registry.install(defineExtension({ name: "ceo", tools, sections, tasks: [EndTurn], hooks: [endTurn] }));
  await root.configure(
    {
      model: { provider: route.provider, modelId: route.model },
      thinkingLevel: model.reasoning ? request.thinking || "medium" : "off",
      maxTurns: request.max_turns,
      // Compacting in the background could spend after the reply, while nobody asks.
      compaction: { ...request.compaction, backgroundTokens: 0 },
    },
    context,
  );
}

/** The request's newest submission, and the id for another. Only one that ended unanswered is followed by another. */
function findSubmission(root: Conversation, requestId: string) {
  return root.commit(async (tx) => {
    const records: SubmissionRecord[] = [];
    for (;;) {
      const nextId = `${records.length}:${requestId}`;
      const record = await tx.submissionByRequest(root.id, nextId);
      if (!record) return { records, nextId };
      records.push(record);
    }
  }, context);
}

async function run(harness: Harness, root: Conversation, request: Ask, signal: AbortSignal) {
  const { records, nextId } = await findSubmission(root, request.request_id);
  const newest = records.at(-1);
  let submission = newest && newest.status !== "unanswered" ? await harness.submission(newest.id, context) : undefined;
  if (!submission) {
    // A turn that a crash left behind must not run with this request's tools.
    if ((await harness.snapshot(LiveDoc, root.id, context))?.run) await root.abort(context);
    const spoken = (await root.context(context)).entries.findLast((entry) => UserEntry.is(entry));
    const inPlace = spoken && records.some((record) => "entry" in record && record.entry === spoken.id);
    const draft = inPlace ? { type: "continue" as const } : { type: "input" as const, content: request.text };
    signal.throwIfAborted();
    submission = await root.submit({ ...draft, requestId: nextId }, context);
  }
  const stop = () => void root.abort(context).catch(console.error);
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  return submission.wait(context).finally(() => signal.removeEventListener("abort", stop));
}

async function replyAt(root: Conversation, id: EntryId): Promise<string> {
  const entry = await root.commit((tx) => tx.entry(AssistantEntry, id), context);
  const reply = entry?.model?.[0] as AssistantMessage | undefined;
  const cut = reply?.stopReason === "length" ? "\n\n(The reply was cut off at the model's output limit.)" : "";
  return textOf(reply) + cut;
}

async function answer(database: string, request: Ask, emit: Emit, signal: AbortSignal): Promise<string> {
  const { harness, root } = await (opened ??= open(database));
  const stored = (await findSubmission(root, request.request_id)).records.at(-1);
  if (stored?.status === "done" && stored.answer !== undefined) return replyAt(root, stored.answer);
  await configure(root, request, emit);

  const speak = speaker(emit);
  let seen: EntryId | undefined;
  const watching = await harness.observeConversation(
    root.id,
    {
      advance(change) {
        if (change.kind !== "value") return;
        for (const entry of change.value.entries.filter((each) => seen === undefined || each.id > seen)) {
          seen = entry.id;
          const message = entry.model?.[0];
          if (message?.role === "assistant") speak(textOf(message), true);
        }
        speak(textOf((change.value.docs["pi.live"] as LiveState | undefined)?.generation?.message as never), false);
      },
      end() {},
    },
    context,
  );
  seen = watching.value.entries.at(-1)?.id;
  try {
    for (let afresh = false; ; afresh = true) {
      const settled = await run(harness, root, request, signal);
      if (settled.status === "done" && settled.answer !== undefined) return await replyAt(root, settled.answer);
      const { reason, detail } = settled as { reason: string; detail?: unknown };
      if (reason === "turn_limit") throw new Failure("stopped", `it had no answer after ${request.max_turns} rounds of tool calls`);
      if (reason !== "model_error") throw new Failure("stopped", String(detail ?? reason));
      const failed = { stopReason: "error", errorMessage: String(detail), provider: request.route.provider };
      const overflowed = isContextOverflow(failed as AssistantMessage);
      // Too long even to summarise. The transcript stays on disk, but the model starts from this request.
      if (overflowed) await root.reset(undefined, context);
      if (!overflowed || afresh) throw new Failure("provider", String(detail));
    }
  } finally {
    watching.detach();
  }
}

let current: { stop: AbortController; reply: Promise<string> } | undefined;

export function ask(database: string, request: Ask, emit: Emit): Promise<string> {
  const stop = new AbortController();
  current = { stop, reply: answer(database, request, emit, stop.signal) };
  return current.reply;
}

/** Resolves once the turn has stopped. A closed connection aborts nothing: the engine may have crashed. */
export async function abort(): Promise<void> {
  current?.stop.abort();
  await current?.reply.catch(() => {});
}
