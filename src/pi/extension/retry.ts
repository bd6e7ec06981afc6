// Holds one of pi's retries back for as long as the provider asked. pi's own delays ignore that.
import { subscribe } from "node:diagnostics_channel";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { ask } from "./link.ts";

type Headers = { response: { statusCode: number; headers: unknown } };

let refusal: { retryAfter: string | null } | undefined;

// pi passes on a failed response's headers for some providers only, and not in every version.
subscribe("undici:request:headers", (message) => {
  const { statusCode, headers } = (message as Headers).response;
  if (statusCode < 429 || !Array.isArray(headers)) return;
  const at = headers.findIndex((name) => String(name).toLowerCase() === "retry-after");
  refusal = { retryAfter: at < 0 ? null : String(headers[at + 1]) };
});

export function paceRetries(pi: ExtensionAPI): void {
  pi.on("before_provider_request", async (_event, { signal }) => {
    if (!refusal) return;
    const { retryAfter } = refusal;
    refusal = undefined;
    await ask({ kind: "retry", retryAfter }, signal)
      .then((milliseconds) => sleep(milliseconds, undefined, { signal }))
      .catch(() => {});
  });
}
