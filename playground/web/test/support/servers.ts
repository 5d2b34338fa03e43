import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { repository, site } from "../../scripts/paths";

const types: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".wasm": "application/wasm" };

/** A plain static host, with the site under a sub-path. rewrite may change what it serves. */
export async function staticHost(rewrite = (_file: string, content: Buffer): Buffer | string => content) {
  const base = "/some/where/";
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url!, "http://localhost");
    if (!pathname.startsWith(base)) return void response.writeHead(404).end();
    const file = pathname.slice(base.length) || "index.html";
    readFile(join(site, file)).then(
      (content) => response.writeHead(200, { "Content-Type": types[extname(file)], "Cache-Control": "no-store" }).end(rewrite(file, content)),
      () => response.writeHead(404).end(),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${base}`, stop: () => server.close().closeAllConnections() };
}

/** Runs bin/stile-playground. */
export async function localServer(flags: string[] = [], listen = "127.0.0.1:0") {
  const child = spawn(join(repository, "bin/stile-playground"), ["--listen", listen, ...flags]);
  const exited = once(child, "exit");
  let output = "";
  const url = await new Promise<string>((resolve, reject) => {
    const read = (chunk: Buffer) => {
      output += chunk.toString();
      const printed = /(http:\/\/\S+)\s/.exec(output)?.[1];
      if (printed) resolve(printed);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`stile-playground ended: ${output}`)), reject);
  });
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { url, stop };
}
