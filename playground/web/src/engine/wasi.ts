// The little of WASI that Go's runtime needs: a clock, randomness and somewhere to write a panic. There are no files.

const success = 0;
const badDescriptor = 8;
const notImplemented = 52;
const realtimeClock = 0;
const keptOutput = 2000;
const maxRandomBytes = 65536;

export function wasiImports(module: WebAssembly.Module, memory: () => WebAssembly.Memory): WebAssembly.Imports {
  const view = () => new DataView(memory().buffer);
  // Pointers arrive as signed numbers.
  const bytes = (pointer: number, length: number) => new Uint8Array(memory().buffer, pointer >>> 0, length);
  const store = (pointer: number, value: number) => view().setUint32(pointer >>> 0, value, true);
  const load = (pointer: number) => view().getUint32(pointer >>> 0, true);
  let output = "";

  const emptyList = (count: number, size: number) => {
    store(count, 0);
    store(size, 0);
    return success;
  };

  const calls: WebAssembly.ModuleImports = {
    args_sizes_get: emptyList,
    environ_sizes_get: emptyList,
    args_get: () => success,
    environ_get: () => success,
    sched_yield: () => success,
    fd_prestat_get: () => badDescriptor,
    fd_fdstat_get: () => badDescriptor,
    clock_time_get(clock: number, _precision: bigint, result: number) {
      // Go takes a monotonic time of 0 for a fault.
      const nanoseconds = clock === realtimeClock ? BigInt(Date.now()) * 1_000_000n : BigInt(Math.round(performance.now() * 1e6) + 1);
      view().setBigUint64(result >>> 0, nanoseconds, true);
      return success;
    },
    random_get(pointer: number, length: number) {
      for (let at = 0; at < length; at += maxRandomBytes) crypto.getRandomValues(bytes(pointer + at, Math.min(maxRandomBytes, length - at)));
      return success;
    },
    // Go's scheduler sleeps here. Waking early is allowed, and it looks at the clock again.
    poll_oneoff(_subscriptions: number, _events: number, _count: number, ready: number) {
      store(ready, 0);
      return success;
    },
    fd_write(_descriptor: number, vectors: number, count: number, written: number) {
      let total = 0;
      for (let at = vectors; at < vectors + 8 * count; at += 8) {
        const chunk = bytes(load(at), load(at + 4));
        if (output.length < keptOutput) output += new TextDecoder().decode(chunk);
        total += chunk.length;
      }
      store(written, total);
      return success;
    },
    proc_exit(code: number) {
      throw new Error(output.split("\n")[0] || `exit status ${code}`);
    },
  };
  for (const { name } of WebAssembly.Module.imports(module)) calls[name] ??= () => notImplemented;
  return { wasi_snapshot_preview1: calls };
}
