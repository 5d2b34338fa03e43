// Runs one build of the engine, off the page's thread.
import { messageOf } from "../text";
import { wasiImports } from "./wasi";

/** Each request gets one reply. The first carries the module, and the rest are calls as JSON text. */
export type WorkerRequest = WebAssembly.Module | string;
export type WorkerReply = { json: string } | { crash: string };

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  stile_input(size: number): number;
  stile_call(): number;
  stile_output(): number;
}

let engine: Exports;

async function answer(request: WorkerRequest): Promise<string> {
  if (typeof request !== "string") {
    const instance = await WebAssembly.instantiate(request, wasiImports(request, () => engine.memory));
    engine = instance.exports as unknown as Exports;
    engine._initialize();
    return "";
  }
  // Any call may grow the memory, which detaches its buffer: take each pointer before the buffer.
  const input = new TextEncoder().encode(request);
  const inputAt = engine.stile_input(input.length) >>> 0;
  if (inputAt === 0) return JSON.stringify({ error: "The texts are too large for the engine." });
  new Uint8Array(engine.memory.buffer).set(input, inputAt);
  const length = engine.stile_call();
  const outputAt = engine.stile_output() >>> 0;
  return new TextDecoder().decode(new Uint8Array(engine.memory.buffer, outputAt, length));
}

const reply = (message: WorkerReply) => postMessage(message);

onmessage = (event: MessageEvent<WorkerRequest>) => {
  answer(event.data).then((json) => reply({ json }), (error) => reply({ crash: messageOf(error) }));
};
