// Keeps the site for offline use. The page comes from the network whenever that answers, and it names its
// other files by their content, so a cached file is never stale.
export {};

declare const self: ServiceWorkerGlobalScope;
/** Paths are relative to the site. Optional files are cached when first used. */
declare const SITE: { version: string; required: string[]; optional: string[] };

const networkPatienceMs = 3000;
const scope = self.registration.scope;
// Several copies of the site may share an origin.
const prefix = `stile ${scope} `;
const cacheName = prefix + SITE.version;
const files = new Set([...SITE.required, ...SITE.optional].map((file) => scope + file));

async function install() {
  const cache = await caches.open(cacheName);
  await cache.addAll([new Request(scope, { cache: "no-cache" }), ...SITE.required]);
  await self.skipWaiting();
}

async function activate() {
  const older = (await caches.keys()).filter((name) => name.startsWith(prefix) && name !== cacheName);
  // The last version stays, for tabs that still run it.
  await Promise.all(older.slice(0, -1).map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function page(request: Request): Promise<Response> {
  const cached = await caches.match(scope, { cacheName });
  if (!cached) return fetch(request);
  const fresh = fetch(request, { cache: "no-cache" }).then((reply) => (reply.status >= 500 ? cached : reply), () => cached);
  return Promise.race([fresh, new Promise<Response>((resolve) => setTimeout(resolve, networkPatienceMs, cached))]);
}

async function asset(event: FetchEvent): Promise<Response> {
  const { request } = event;
  const cached = (await caches.match(request, { cacheName })) ?? (await caches.match(request));
  if (cached) return cached;
  const reply = await fetch(request);
  if (reply.ok && files.has(request.url)) {
    const copy = reply.clone();
    event.waitUntil(caches.open(cacheName).then((cache) => cache.put(request, copy)));
  }
  return reply;
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("fetch", (event) => {
  const url = new URL(event.request.url);
  const address = url.origin + url.pathname;
  if (event.request.method !== "GET") return;
  if (address === scope || address === `${scope}index.html`) event.respondWith(page(event.request));
  else if (files.has(address) || address.startsWith(`${scope}assets/`)) event.respondWith(asset(event));
});
