import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { WASI } from "node:wasi";
import { strFromU8, strToU8, unzipSync } from "fflate";
import { exportCase } from "../src/exportCase";
import type { EvaluateCall, Replies } from "../src/protocol";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const gallery = join(root, "playground/web/examples");
const scratch = mkdtempSync(join(tmpdir(), "stile-export-"));
after(() => {
  rmSync(scratch, { recursive: true });
});

const stile = join(root, "bin/stile");
const wasm = join(root, "playground/build/stile-cel.wasm");

const wasi = new WASI({ version: "preview1" });
const { instance } = await WebAssembly.instantiate(readFileSync(wasm), { wasi_snapshot_preview1: wasi.wasiImport });
wasi.initialize(instance);
const engine = instance.exports as unknown as {
  memory: WebAssembly.Memory;
  stile_input(size: number): number;
  stile_call(): number;
  stile_output(): number;
};

function exported(call: EvaluateCall): Record<string, Uint8Array> {
  const input = strToU8(JSON.stringify(call));
  const address = engine.stile_input(input.length);
  new Uint8Array(engine.memory.buffer).set(input, address);
  const size = engine.stile_call();
  const start = engine.stile_output();
  const reply = JSON.parse(strFromU8(new Uint8Array(engine.memory.buffer, start, size))) as Replies["evaluate"];
  return unzipSync(exportCase(call, reply.outcomes));
}

function runCase(files: Record<string, Uint8Array>) {
  const folder = mkdtempSync(join(scratch, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const { status, stdout, stderr } = spawnSync(stile, ["test", folder], { encoding: "utf8" });
  return { status, output: stdout + stderr };
}

function assertPasses(call: EvaluateCall) {
  const { status, output } = runCase(exported(call));
  assert.equal(status, 0, output);
}

function example(slug: string): EvaluateCall {
  const read = (file: string) => readFileSync(join(gallery, slug, file), "utf8");
  const { operation, user, namespaceLabels } = JSON.parse(read("example.json")) as EvaluateCall;
  const panes = readdirSync(join(gallery, slug)).filter((file) => file.endsWith(".yaml"));
  const texts = Object.fromEntries(panes.map((file) => [basename(file, ".yaml"), read(file)]));
  return { call: "evaluate", operation, user, namespaceLabels, ...texts };
}

for (const slug of readdirSync(gallery)) {
  test(`stile test passes the export of ${slug}`, () => {
    assertPasses(example(slug));
  });
}

test("an export holds patched and generated objects to their content", () => {
  for (const [slug, prefix, word] of [["start", "patched-", "bakers"], ["generate", "generated-", "25"], ["verify-images", "patched-", "sha256"]] as const) {
    const files = exported(example(slug));
    for (const [name, content] of Object.entries(files)) {
      if (name.includes(prefix)) files[name] = strToU8(strFromU8(content).replace(word, "other"));
    }
    assert.match(runCase(files).output, /resource differs/);
  }
});

test("several policies run in a cluster's order", () => {
  const start = example("start");
  const others = ["strategic-merge", "images"].map((slug) => example(slug).policies);
  assertPasses({ ...start, policies: [start.policies, ...others].join("---\n") });
});

test("a Namespace and a ConfigMap among the resources still answer look-ups", () => {
  const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: bakery, labels: {stage: production}}}";
  const labelled = example("namespace-labels");
  assertPasses({ ...labelled, namespaceLabels: {}, resources: [labelled.resources, namespace].join("---\n") });
  const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: directory, namespace: platform}, data: {teams: bread}}";
  const looking = example("config-map");
  assertPasses({ ...looking, lookups: "", resources: [looking.resources, configMap].join("---\n") });
});

test("an old object of another name is paired by position", () => {
  const call = example("immutable");
  assertPasses({ ...call, oldResources: (call.oldResources ?? "").replace("prices", "tariff") });
});

test("a rule on roles gives the same results with and without a user", () => {
  const start = example("start");
  const policies = (start.policies ?? "").replace("kinds: [Pod]", "kinds: [Pod]\n        clusterRoles: [edit]");
  for (const user of [{}, { username: "trainee" }, { clusterRoles: ["edit"] }]) assertPasses({ ...start, policies, user });
});

test("what a case cannot express is refused", () => {
  const [start, immutable, calling] = [example("start"), example("immutable"), example("api-call")];
  const refused: [EvaluateCall, RegExp][] = [
    [{ ...start, policies: "" }, /no rule gives a result/],
    [{ ...start, resources: [start.resources, start.resources].join("---\n") }, /two requests for one object/],
    [{ ...immutable, oldResources: (immutable.oldResources ?? "").replace("rye", "oat") }, /lacks a field.*\/data\/rye/],
    [{ ...example("config-map"), lookups: "- {type: configMap, error: down}" }, /that fails/],
    [{ ...calling, lookups: "", resources: [calling.resources, "{apiVersion: v1, kind: Node, metadata: {name: a}}"].join("---\n") }, /other resources may answer/],
    [{ ...start, resources: [start.resources, "{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: a}}"].join("---\n") }, /GlobalContextEntry/],
  ];
  for (const [call, message] of refused) assert.throws(() => exported(call), message);
});
