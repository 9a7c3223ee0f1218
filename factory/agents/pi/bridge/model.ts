/** Points pi at the relay. */
import type { ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import { createServer, listen } from "./relay.ts";
import type { Setup } from "./setup.ts";

export function describeProvider({ route, model }: Setup, relay: string): ProviderConfig {
  // pi infers request options from host names found anywhere in the base URL. The relay drops this segment.
  const baseUrl = `${relay}/@${encodeURIComponent(URL.parse(route.upstream)?.hostname ?? "")}`;
  return { baseUrl, apiKey: route.token, api: model.api, headers: model.headers, models: [{ ...model, baseUrl }] };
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
