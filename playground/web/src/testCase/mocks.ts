// The playground's look-ups, as the mocks of a test manifest.
import type { ImageLookup, Lookup } from "../protocol";
import { at, inexpressible, isMapping, type Mapping, readDocuments } from "./yaml";

interface Mocks {
  configMaps: Mapping[];
  /** What mutate.targets, clone and cloneList can find. */
  existing: unknown[];
  images: Mapping[];
  apiCallResponses: Mapping[];
  globalContextEntries: Mapping[];
}

export function mocksOf(text: string | undefined): Mocks {
  const mocks: Mocks = { configMaps: [], existing: [], images: [], apiCallResponses: [], globalContextEntries: [] };
  const seen = new Set<string>();
  for (const lookup of readDocuments(text).flatMap(({ value }) => value) as (Lookup | ImageLookup)[]) {
    if (lookup.type === "image") {
      mocks.images.push({ ...lookup, type: undefined });
      continue;
    }
    const { type, namespace, name, kind, url, method, answer, error } = lookup;
    // The first of two equal look-ups answers, and a manifest refuses the second.
    const key = JSON.stringify([type, namespace, name, kind, url, method]);
    if (seen.has(key)) continue;
    seen.add(key);
    if (error === undefined && (answer === undefined || answer === null)) throw inexpressible(`a look-up (${type}) without an answer`);
    if (error !== undefined && type !== "apiCall" && type !== "service") throw inexpressible(`a look-up (${type}) that fails`);
    switch (type) {
      case "configMap": {
        if (!namespace || !name || !isMapping(answer)) throw inexpressible("a ConfigMap look-up without a namespace, a name and an object");
        const metadata = { ...(isMapping(answer.metadata) ? answer.metadata : {}), namespace, name };
        mocks.configMaps.push({ apiVersion: "v1", kind: "ConfigMap", ...answer, metadata });
        break;
      }
      case "apiCall":
      case "service": {
        if (!url) throw inexpressible(`a look-up (${type}) without a url`);
        const response = error === undefined ? { statusCode: 200, body: answer } : { statusCode: 500, body: error };
        mocks.apiCallResponses.push({ [type === "service" ? "url" : "urlPath"]: url, method, response });
        break;
      }
      case "globalContext":
        if (!name || name.includes(".")) throw inexpressible("a globalContext look-up without a name, or of a projection");
        mocks.globalContextEntries.push({ name, data: answer });
        break;
      case "resources":
        mocks.existing.push(...[at(answer, "items") ?? answer].flat());
    }
  }
  return mocks;
}
