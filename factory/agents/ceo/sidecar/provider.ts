// A pi-ai provider with one model, whose every request goes to the engine's proxy.
import type { Api, Model, ProviderStreams } from "@earendil-works/pi-ai";
import { anthropicMessagesApi } from "@earendil-works/pi-ai/api/anthropic-messages.lazy";
import { googleGenerativeAIApi } from "@earendil-works/pi-ai/api/google-generative-ai.lazy";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { openAIResponsesApi } from "@earendil-works/pi-ai/api/openai-responses.lazy";
import { createProvider, type Provider } from "@earendil-works/pi-ai/models";
import type { Route } from "./protocol.ts";

const formats: Record<Route["api"], () => ProviderStreams> = {
  "openai-completions": openAICompletionsApi,
  "openai-responses": openAIResponsesApi,
  "anthropic-messages": anthropicMessagesApi,
  "google-generative-ai": googleGenerativeAIApi,
};

/** What pi knows of a well-known model: its limits, whether it reasons, and its quirks. */
async function lookUp(route: Route): Promise<Model<Api> | undefined> {
  if (!/^[a-z0-9-]+$/.test(route.provider)) return undefined;
  const catalogue = await import(`@earendil-works/pi-ai/providers/${route.provider}.models`).catch(() => ({}));
  return Object.values<Record<string, Model<Api>>>(catalogue)
    .map((models) => models[route.model])
    .find((model) => model?.api === route.api);
}

export async function proxied(route: Route, proxy: string, onStatus: (status: number) => void): Promise<Provider> {
  const known = await lookUp(route);
  const contextWindow = route.context_window ?? known?.contextWindow ?? 128_000;
  // pi-ai works out a chat-completions dialect from the base URL, so there it is shown the provider's own.
  const baseUrl = ((route.api === "openai-completions" && route.upstream) || proxy).replace(/\/+$/, "");
  const model: Model<Api> = {
    reasoning: false,
    ...known,
    id: route.model,
    name: route.model,
    api: route.api,
    provider: route.provider,
    baseUrl,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, // the proxy meters
    contextWindow,
    maxTokens: route.max_tokens ?? Math.min(known?.maxTokens ?? 16_384, Math.floor(contextWindow / 4)),
  };
  const basePath = new URL(baseUrl).pathname.replace(/\/$/, "");
  const viaProxy: typeof fetch = async (input, init) => {
    const { pathname, search } = new URL(String(input));
    onStatus(0);
    const response = await fetch(proxy + pathname.slice(basePath.length) + search, { ...init, redirect: "error" });
    onStatus(response.status);
    return response;
  };
  const format = formats[route.api]();
  return createProvider({
    id: route.provider,
    auth: { apiKey: { name: "proxy", resolve: async () => ({ auth: { apiKey: route.token } }) } },
    models: [model],
    api: {
      stream: (chosen, context, options) => format.stream(chosen, context, { ...options, fetch: viaProxy }),
      streamSimple: (chosen, context, options) => format.streamSimple(chosen, context, { ...options, fetch: viaProxy }),
    },
  });
}
