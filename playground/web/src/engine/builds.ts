// Chooses the build of the engine that answers a call. Importing this starts the core build.
import type { Call, Diagnostic, Failure, Replies } from "../protocol";
import { Runner } from "./runner";

export interface Builds {
  core: string;
  /** Larger builds with the same interface. features is a regular expression for the diagnostics' features that one adds. */
  larger: { file: string; features: string }[];
}

const builds = ENGINE_BUILDS;
const core = new Runner(builds.core);
const larger = builds.larger.map(({ file, features }) => ({ runner: new Runner(file), features: new RegExp(features, "i") }));
core.warmUp();

/** A larger build, once loaded, answers everything. */
let current = core;

const runnerFor = (diagnostics: Diagnostic[]) =>
  larger.find(({ features }) => diagnostics.some(({ feature }) => feature && features.test(feature)))?.runner;

export async function callEngine<C extends Call>(call: C): Promise<Replies[C["call"]] & { milliseconds: number }> {
  const text = JSON.stringify(call);
  const ask = async (build: Runner) => {
    const { json, milliseconds } = await build.run(text);
    const reply = JSON.parse(json) as Replies[C["call"]] | Failure;
    if ("error" in reply) throw new Error(reply.error);
    return { ...reply, milliseconds };
  };

  const asked = current;
  const reply = await ask(asked);
  const needed = runnerFor((reply as { diagnostics?: Diagnostic[] }).diagnostics ?? []);
  if (!needed || needed === asked) return reply;
  const fuller = await ask(needed);
  current = needed;
  return fuller;
}
