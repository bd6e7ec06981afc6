// The socket to pi-bridge. Whatever cannot be asked is refused.
import { createConnection } from "node:net";
import { createInterface } from "node:readline";
import type { Ask, Delivery, Instructions, Offer, Ruling, Setup } from "./wire.ts";

type Replies = {
  ready: boolean;
  prompt: Setup;
  instructions: Instructions;
  offer: Offer;
  retry: number;
  tool: Ruling;
  turnEnd: Delivery;
};
type Reply = { id: number; value?: unknown; error?: string };
export type Link = <A extends Ask>(ask: A, signal?: AbortSignal) => Promise<Replies[A["kind"]]>;

const GONE = "pi-bridge cannot be reached, so nothing can be approved";

function connect(path: string): Link {
  const socket = createConnection(path).unref();
  const waiting = new Map<number, (reply: Reply) => void>();
  let nextId = 0;
  createInterface({ input: socket })
    .on("error", () => socket.destroy())
    .on("line", (line) => {
      const reply = JSON.parse(line) as Reply;
      waiting.get(reply.id)?.(reply);
    });
  socket.on("close", () => {
    for (const [id, settle] of waiting) settle({ id, error: GONE });
  });
  return (ask, signal) =>
    new Promise((resolve, reject) => {
      const id = nextId++;
      const abort = (): void => settle({ id, error: "Operation aborted" });
      const settle = ({ value, error }: Reply): void => {
        waiting.delete(id);
        signal?.removeEventListener("abort", abort);
        if (waiting.size === 0) socket.unref();
        if (error === undefined) resolve(value as never);
        else reject(new Error(error));
      };
      if (signal?.aborted) return abort();
      if (socket.destroyed) return settle({ id, error: GONE });
      waiting.set(id, settle);
      signal?.addEventListener("abort", abort);
      socket.ref().write(`${JSON.stringify({ id, ask })}\n`);
    });
}

// pi loads this module again when it reloads its extensions, and the socket takes one connection.
const shared = globalThis as { piBridgeLink?: Link };
shared.piBridgeLink ??= connect(process.env.PI_BRIDGE_LINK ?? "");
export const ask: Link = shared.piBridgeLink;
