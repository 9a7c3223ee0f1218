/** Keeps the pane on its one conversation and model, whatever is typed there. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Pi, Setup } from "./setup.ts";

const ONE_CONVERSATION = "This pane holds one task's conversation. Start other work from the factory.";
const ONE_MODEL = "The model and its key belong to the role. Change them in the factory's settings.";
const REFUSALS: [RegExp, string][] = [
  [/^\/(new|resume|fork|clone|import|tree)(\s|$)/, ONE_CONVERSATION],
  [/^\/(model|scoped-models|login|logout|radius)(\s|$)/, ONE_MODEL],
  [/^\/(share|bug)(\s|$)/, "That would upload the conversation without removing its secrets."],
  [/^\/trust(\s|$)/, "A project's own pi extensions and settings are never loaded here."],
];

/** pi runs its own commands before any extension hears of them, so they are stopped in the editor. */
function refuseCommands(library: Pi, ctx: ExtensionContext): void {
  ctx.ui.setEditorComponent((tui, theme, keys) => {
    const editor = new library.CustomEditor(tui, theme, keys);
    let submit: (text: string) => void;
    const filter = (text: string) => {
      const refusal = REFUSALS.find(([command]) => command.test(text.trim()));
      return refusal ? ctx.ui.notify(refusal[1], "warning") : submit(text);
    };
    return Object.defineProperty(editor, "onSubmit", { get: () => filter, set: (given) => (submit = given) });
  });
}

export function holdPane(pi: ExtensionAPI, library: Pi, { route, title }: Setup): void {
  pi.on("session_start", (_, ctx) => {
    refuseCommands(library, ctx);
    if (title.trim() && pi.getSessionName() !== title) pi.setSessionName(title);
  });

  // The same again for whatever does not pass through the editor, such as a key.
  const cancel = (_: unknown, ctx: ExtensionContext) => {
    ctx.ui.notify(ONE_CONVERSATION, "warning");
    return { cancel: true };
  };
  pi.on("session_before_switch", cancel);
  pi.on("session_before_fork", cancel);
  pi.on("session_before_tree", cancel);
  pi.on("model_select", async ({ model }, ctx) => {
    if (model.provider === route.provider && model.id === route.model) return;
    await pi.setModel(ctx.modelRegistry.find(route.provider, route.model)!);
    ctx.ui.notify(ONE_MODEL, "warning");
  });
}
