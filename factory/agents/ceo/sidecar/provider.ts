// A pi-ai provider with one model, whose every request goes to the engine's proxy.
import { type IncomingMessage, request } from "node:http";
import { Readable } from "node:stream";
import type { Api, Model, ProviderStreams } from "@earendil-works/pi-ai";
import { anthropicMessagesApi } from "@earendil-works/pi-ai/api/anthropic-messages.lazy";
import { googleGenerativeAIApi } from "@earendil-works/pi-ai/api/google-generative-ai.lazy";
import { mistralConversationsApi } from "@earendil-works/pi-ai/api/mistral-conversations.lazy";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { openAIResponsesApi } from "@earendil-works/pi-ai/api/openai-responses.lazy";
import { createProvider, type Provider } from "@earendil-works/pi-ai/models";
import type { Route } from "./protocol.ts";

const formats: Record<string, () => ProviderStreams> = {
  "openai-completions": openAICompletionsApi,
  "openai-responses": openAIResponsesApi,
  "anthropic-messages": anthropicMessagesApi,
  "google-generative-ai": googleGenerativeAIApi,
  "mistral-conversations": mistralConversationsApi,
};

/** Node's own `fetch` gives up after five silent minutes, in which a slow model may still be reading or thinking. */
async function post(url: string, init: RequestInit = {}): Promise<Response> {
  const options = { method: "POST", headers: Object.fromEntries(new Headers(init.headers)), signal: init.signal ?? undefined };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { ...options, agent: false }, resolve).on("error", reject).end(init.body);
  });
  // pi-ai retries by an error's words, and Node's for a broken stream is "aborted".
  reply.prependListener("error", (error) => (error.message = "The connection to the provider was reset."));
  const headers = reply.headers as Record<string, string>;
  return new Response(Readable.toWeb(reply) as ReadableStream, { status: reply.statusCode, headers });
}

export function proxied(route: Route, model: Model<Api>, proxy: string, onStatus: (status: number) => void): Provider {
  // pi-ai works out a chat-completions dialect from the base URL, so there it is shown the provider's own.
  const baseUrl = ((model.api === "openai-completions" && route.upstream) || proxy).replace(/\/+$/, "");
  const basePath = new URL(baseUrl).pathname.replace(/\/$/, "");
  const viaProxy: typeof fetch = async (input, init) => {
    const { pathname, search } = new URL(String(input));
    onStatus(0);
    const response = await post(proxy + pathname.slice(basePath.length) + search, init);
    onStatus(response.status);
    return response;
  };
  const format = formats[model.api]();
  return createProvider({
    id: route.provider,
    auth: { apiKey: { name: "proxy", resolve: async () => ({ auth: { apiKey: route.token } }) } },
    models: [{ ...model, baseUrl }],
    api: {
      stream: (chosen, context, options) => format.stream(chosen, context, { ...options, fetch: viaProxy }),
      streamSimple: (chosen, context, options) => format.streamSimple(chosen, context, { ...options, fetch: viaProxy }),
    },
  });
}
