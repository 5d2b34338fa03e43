// Writes the static site to dist/playground. Files under assets/ are named by their content.
import { build, type BuildOptions } from "esbuild";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { Builds } from "../src/engine/builds";
import type { Example } from "../src/state/examples";
import { site, web } from "./paths";

/** Each is loaded when a diagnostic's feature matches. */
const largerBuilds = [{ name: "stile-cel", features: "^(validate\\.cel|celPreconditions|verifyImages|imageRegistry|(Namespaced)?(Validating|ImageValidating|Mutating|Generating|Deleting)Policy|PolicyException|\\w+AdmissionPolicy(Binding)?)$" }];

const digest = (content: string | Buffer) => createHash("sha256").update(content).digest("hex").slice(0, 12);
const wasmPath = (name: string) => join(web, "../build", `${name}.wasm`);

function copyEngine(name: string): string {
  const content = readFileSync(wasmPath(name));
  const file = `assets/${name}-${digest(content)}.wasm`;
  writeFileSync(join(site, file), content);
  return file;
}

function readExamples(): Example[] {
  const root = join(web, "examples");
  const slugs = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory()).map(({ name }) => name).sort();
  if (!slugs.includes("start")) throw new Error("examples/start is missing");
  return ["start", ...slugs.filter((slug) => slug !== "start")].map((slug) => {
    const example = { ...(JSON.parse(readFileSync(join(root, slug, "example.json"), "utf8")) as Example), slug };
    for (const pane of ["policies", "resources", "oldResources", "exceptions", "lookups"] as const) {
      const file = join(root, slug, `${pane}.yaml`);
      if (existsSync(file)) example[pane] = readFileSync(file, "utf8");
    }
    return example;
  });
}

/** Gives the files written, the entry point's first. */
async function bundle(entry: string, constants: Record<string, unknown> = {}, options: BuildOptions = {}): Promise<string[]> {
  const { metafile } = await build({
    absWorkingDir: web,
    entryPoints: [entry],
    outdir: join(site, "assets"),
    entryNames: "[name]-[hash]",
    bundle: true,
    minify: true,
    target: "es2022",
    define: Object.fromEntries(Object.entries(constants).map(([name, value]) => [name, JSON.stringify(value)])),
    ...options,
    metafile: true,
  });
  return Object.entries(metafile.outputs)
    .sort(([, a], [, b]) => Number(b.entryPoint === entry) - Number(a.entryPoint === entry))
    .map(([file]) => relative(site, resolve(web, file)));
}

rmSync(site, { recursive: true, force: true });
mkdirSync(join(site, "assets"), { recursive: true });
copyFileSync(join(web, "src/icon.svg"), join(site, "icon.svg"));

const builds: Builds = {
  core: copyEngine("stile"),
  larger: largerBuilds.map(({ name, features }) => ({ file: copyEngine(name), features })),
};
const [worker] = await bundle("src/engine/worker.ts");
const [style] = await bundle("src/styles/index.css");
const scripts = await bundle("src/main.ts", { WORKER_FILE: worker, ENGINE_BUILDS: builds, EXAMPLES: readExamples() }, { format: "esm", splitting: true });

const page = readFileSync(join(web, "src/index.html"), "utf8")
  .replace("{{main}}", scripts[0]!)
  .replace("{{style}}", style!)
  .replace("{{preloads}}", scripts.slice(1).map((file) => `<link rel="modulepreload" href="${file}">`).join("\n"));
writeFileSync(join(site, "index.html"), page);

const required = ["icon.svg", builds.core, worker, style, ...scripts];
const version = digest(page + readFileSync(join(site, "icon.svg"), "utf8"));
await bundle("src/offline/serviceWorker.ts", { SITE: { version, required, optional: builds.larger.map(({ file }) => file) } }, { outdir: site, entryNames: "sw" });
console.log(`wrote ${basename(site)}, version ${version}`);
