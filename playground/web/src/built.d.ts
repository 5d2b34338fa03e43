// What scripts/build.ts supplies.

declare const WORKER_FILE: string;
declare const ENGINE_BUILDS: import("./engine/builds").Builds;
declare const EXAMPLES: import("./state/examples").Example[];
