/** Points pi at the relay, with what its catalogue knows of the model. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import type { ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import { createServer, listen } from "./relay.ts";
import type { Route, Setup } from "./setup.ts";

type Model = NonNullable<ExtensionContext["model"]>;

/** By the provider's name or, where the person has named it otherwise, by its host. */
function findInCatalogue(piPackage: string, route: Route, host: string): Model | undefined {
  const library = findPackageJSON("@earendil-works/pi-ai", join(piPackage, "package.json"))!;
  const folder = join(dirname(library), "dist/providers/data");
  const named = existsSync(join(folder, `${route.provider}.json`));
  const models = (named ? [`${route.provider}.json`] : host.includes(".") ? readdirSync(folder) : [])
    .map((file) => readFileSync(join(folder, file), "utf8"))
    .filter((text) => named || text.includes(`//${host}`))
    .flatMap((text) => Object.values<Record<string, Model>>(JSON.parse(text)))
    .flatMap((byId) => byId[`chat:${route.model}`] ?? []);
  const sameFormat = models.find((model) => model.api === route.api);
  return sameFormat ?? (models[0] && { ...models[0], compat: undefined, thinkingLevelMap: undefined });
}

export function describeProvider(piPackage: string, { route, thinking }: Setup, relay: string): ProviderConfig {
  const host = URL.parse(route.upstream)?.hostname ?? "";
  // pi infers request options from host names found anywhere in the base URL. The relay drops this segment.
  const baseUrl = `${relay}/@${encodeURIComponent(host)}`;
  const known = findInCatalogue(piPackage, route, host.startsWith("127.") ? "" : host);
  const contextWindow = route.context_window ?? known?.contextWindow ?? 128_000;
  const model = {
    id: route.model,
    name: route.model,
    reasoning: !["", "off"].includes(thinking),
    input: ["text" as const],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    ...known,
    api: route.api,
    baseUrl,
    contextWindow,
    maxTokens: route.max_tokens ?? Math.min(known?.maxTokens ?? 16_384, contextWindow),
    // A thread would keep the conversation at the provider, where the proxy cannot see all that is sent.
    compat: { ...known?.compat, supportsMessageThreads: false },
  };
  return { baseUrl, apiKey: route.token, api: route.api, headers: known?.headers, models: [model] };
}

/** pi loads a format's code and its HTTP client at the first request. Make one now, to a server of our own. */
export async function warmUp(ctx: ExtensionContext): Promise<void> {
  const server = createServer((_, to) => to.writeHead(400, { connection: "close" }).end("{}"));
  const address = await listen(server);
  const context = { messages: [{ role: "user" as const, content: "Hello", timestamp: 0 }] };
  const options = { maxRetries: 0, fetch: () => fetch(address, { method: "POST", body: "{}" }) };
  await ctx.modelRegistry.streamSimple(ctx.model!, context, options).result();
  server.close();
}
