import { messageOf } from "../text";
import type { WorkerReply, WorkerRequest } from "./worker";

const callLimitSeconds = 5;
const startLimitSeconds = 60;

async function compile(file: string): Promise<WebAssembly.Module> {
  const response = await fetch(file);
  if (!response.ok) throw new Error(`${file}: status ${response.status}`);
  // Streaming demands this type, which not every static host sends.
  if (response.headers.get("Content-Type") === "application/wasm") return WebAssembly.compileStreaming(response);
  return WebAssembly.compile(await response.arrayBuffer());
}

function exchange(worker: Worker, request: WorkerRequest, seconds: number): Promise<string> {
  let watchdog: ReturnType<typeof setTimeout>;
  return new Promise<string>((resolve, reject) => {
    const late = `The engine was stopped after ${seconds} seconds. Look for a loop or an expression that does too much work; the next edit runs it again.`;
    watchdog = setTimeout(() => reject(new Error(late)), seconds * 1000);
    worker.onerror = () => reject(new Error("The engine's worker failed. Reload the page."));
    worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => {
      if ("json" in data) resolve(data.json);
      else reject(new Error(`The engine crashed (${data.crash}). The next edit runs it again.`));
    };
    worker.postMessage(request);
  }).finally(() => clearTimeout(watchdog));
}

/** Gives calls to one build's worker, one at a time, and replaces a worker that hangs or crashes. */
export class Runner {
  // The compiled module outlives its workers, so a restart costs no download.
  private module?: WebAssembly.Module;
  private worker?: Promise<Worker>;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly file: string) {}

  warmUp() {
    // The next call reports a failure.
    (this.worker ??= this.start()).catch(() => undefined);
  }

  run(call: string): Promise<{ json: string; milliseconds: number }> {
    const result = this.queue.then(() => this.runNow(call));
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async start(): Promise<Worker> {
    const worker = new Worker(WORKER_FILE);
    try {
      const broken = new Promise<never>((_, reject) => (worker.onerror = () => reject(new Error("its worker did not start"))));
      this.module ??= await Promise.race([compile(this.file), broken]);
      await exchange(worker, this.module, startLimitSeconds);
      return worker;
    } catch (cause) {
      worker.terminate();
      this.worker = undefined;
      throw new Error(`The engine could not be loaded (${messageOf(cause)}). Check the connection, and reload.`, { cause });
    }
  }

  private async runNow(call: string) {
    const worker = await (this.worker ??= this.start());
    const started = performance.now();
    try {
      return { json: await exchange(worker, call, callLimitSeconds), milliseconds: performance.now() - started };
    } catch (error) {
      worker.terminate();
      this.worker = undefined;
      this.warmUp();
      throw error;
    }
  }
}
