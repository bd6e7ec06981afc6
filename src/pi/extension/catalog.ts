// What pi knows of its models, and of the user's accounts and choices.
import { type ExtensionAPI, type ExtensionContext, resolveCliModel } from "@earendil-works/pi-coding-agent";
import type { Catalog } from "./wire.ts";

type Registry = ExtensionContext["modelRegistry"];
type Model = NonNullable<ExtensionContext["model"]>;

export const fullName = ({ provider, id }: Model): string => `${provider}/${id}`;

/** pi does not export its table of defaults, but it builds an unknown id on a copy of the provider's default. */
function defaultOf(provider: string, models: Model[]): string[] {
  const labelled = [{ provider, id: "", name: "" }, ...models.map((model) => ({ ...model, copyOf: fullName(model) }))];
  const modelRuntime = { getModels: () => labelled, hasConfiguredAuth: () => true } as never;
  const { model } = resolveCliModel({ cliProvider: provider, cliModel: "no such model", modelRuntime });
  return model && "copyOf" in model ? [String(model.copyOf)] : [];
}

let defaults: string[] | undefined;

function recommended(registry: Registry): string[] {
  return (defaults ??= [...Map.groupBy(registry.getAll(), (model) => model.provider)].flatMap(([id, models]) => defaultOf(id, models)));
}

function isSubscription(registry: Registry, model: Model): boolean {
  const byLogin = registry.isUsingOAuth(model) && registry.getProvider(model.provider)?.auth.oauth?.isSubscription;
  return byLogin === true || model.provider === "kimi-coding";
}

export function catalog(pi: ExtensionAPI, { modelRegistry: registry, scopedModels, model }: ExtensionContext): Catalog {
  const { defaultProvider, defaultModel } = pi.getSettings();
  const models = registry.getAvailable();
  const onePerProvider = [...new Map(models.map((one) => [one.provider, one])).values()];
  const providers = (test: (one: Model) => boolean): string[] => onePerProvider.filter(test).map((one) => one.provider);
  return {
    models: models.map(({ provider, id, name, contextWindow, cost }) => ({
      provider,
      id,
      name: name ?? id,
      contextWindow: Math.max(0, Math.trunc(contextWindow ?? 0)),
      inputPrice: cost?.input ?? 0,
      outputPrice: cost?.output ?? 0,
    })),
    configured: defaultModel ? [defaultProvider, defaultModel].filter(Boolean).join("/") : null,
    enabled: scopedModels.map((scoped) => fullName(scoped.model)),
    current: model ? fullName(model) : null,
    recommended: recommended(registry),
    loggedIn: providers((one) => registry.getProviderAuthStatus(one.provider).source !== "environment"),
    subscriptions: providers((one) => isSubscription(registry, one)),
    claudePrices: registry.getAll().flatMap(({ provider, id, cost }) => (provider === "anthropic" && cost ? [{ id, ...cost }] : [])),
  };
}
