/** The tools that wait for an answer: the engine's own, and questions to the person. */
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Event, Link } from "./link.ts";
import type { Setup } from "./setup.ts";

type Schema = ToolDefinition["parameters"];
type Reply = { text: string; error?: boolean };
type Question = { question: string; options?: string[] };

const OTHER = "Type another answer…";
const NO_ANSWER = "The person gave no answer. Use your own judgement, and say what you assumed.";
const QUESTION = {
  type: "object",
  properties: { question: { type: "string" }, options: { type: "array", items: { type: "string" } } },
  required: ["question"],
};

/** Resolves with the engine's reply, or with nothing once `stop` fires. */
function waitForEngine(link: Link, id: string, event: Event, stop?: AbortSignal): Promise<Reply | undefined> {
  return new Promise((resolve) => {
    const finish = (reply?: Reply) => {
      link.waiting.delete(id);
      stop?.removeEventListener("abort", giveUp);
      resolve(reply);
    };
    const giveUp = () => finish();
    link.waiting.set(id, { event, number: link.tell(event), resolve: finish });
    if (stop?.aborted) giveUp();
    else stop?.addEventListener("abort", giveUp);
  });
}

async function askInPane(ctx: ExtensionContext, { question, options }: Question, signal: AbortSignal) {
  const type = async () => (await ctx.ui.input(question, "", { signal }))?.trim() || undefined;
  if (!options?.length) return type();
  while (!signal.aborted) {
    const choice = await ctx.ui.select(question, [...options, OTHER], { signal });
    if (choice !== OTHER) return choice;
    const typed = await type();
    if (typed) return typed; // otherwise back to the choices
  }
  return undefined;
}

async function ask(link: Link, ctx: ExtensionContext, asked: Question, run?: AbortSignal): Promise<string> {
  const id = randomUUID();
  const closed = new AbortController();
  const stop = AbortSignal.any(run ? [closed.signal, run] : [closed.signal]);
  const event = { type: "Asked", question: id, text: asked.question, options: asked.options ?? [] };
  const fromEngine = waitForEngine(link, id, event, stop);
  let typed: string | undefined;
  void askInPane(ctx, asked, stop).then((answer) => {
    typed = answer;
    closed.abort();
  });
  const reply = await fromEngine;
  closed.abort();
  if (!reply) link.tell({ type: "Answered", question: id, text: typed ?? null });
  return reply?.text ?? typed ?? NO_ANSWER;
}

const result = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined });

export function registerTools(pi: ExtensionAPI, link: Link, setup: Setup): void {
  if (setup.may_ask) {
    pi.registerTool({
      name: "ask_user_question",
      label: "Question",
      description:
        "Ask the person what only they can decide, and wait for the answer. Offer options if you can. " +
        "Make the question stand alone: its answer is kept for other tasks.",
      parameters: QUESTION as Schema,
      executionMode: "sequential", // the pane shows one dialog at a time
      execute: async (_, input, signal, __, ctx) => result(await ask(link, ctx, input as Question, signal)),
    });
  }
  for (const tool of setup.tools) {
    pi.registerTool({
      name: tool.name,
      label: tool.name,
      description: tool.description,
      parameters: tool.parameters as Schema,
      async execute(_, input, signal) {
        const id = randomUUID(); // a model's own ids repeat
        const event = { type: "Called", call: id, tool: tool.name, arguments: input };
        const reply = await waitForEngine(link, id, event, signal);
        if (!reply || reply.error) throw new Error(reply?.text ?? "The call was interrupted.");
        return { ...result(reply.text), terminate: tool.ends_turn };
      },
    });
  }
}
