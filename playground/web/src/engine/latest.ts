/** Wraps work so that only the newest input waits while it runs. work must not reject. */
export function latestOnly<T>(work: (input: T) => Promise<void>): (input: T) => void {
  let waiting: { input: T } | undefined;
  let running = false;
  async function drain() {
    running = true;
    while (waiting) {
      const { input } = waiting;
      waiting = undefined;
      await work(input);
    }
    running = false;
  }
  return (input) => {
    waiting = { input };
    if (!running) void drain();
  };
}
