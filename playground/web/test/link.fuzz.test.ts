// Properties of share links. Quick and seeded by default; with FUZZTIME, a search of that many seconds from a new seed.
// A failure prints its seed, which FUZZSEED repeats.
import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateSync, inflateSync } from "node:zlib";
import fc from "fast-check";
import { decodeFragment, encodeFragment, maxDecodedBytes, maxEncodedLength } from "../src/state/link";
import { emptyWorkspace, operations, type Workspace } from "../src/state/workspace";

const seconds = Number(process.env.FUZZTIME ?? 0);
const seed = Number(process.env.FUZZSEED ?? (seconds ? Date.now() : 1));

const textFields = Object.keys(emptyWorkspace).filter((field) => field !== "operation");
// Any UTF-16 unit, since an editor can hold half of a surrogate pair.
const anyUnit = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit));
const text = fc.oneof(fc.constant(""), fc.string({ unit: "binary" }), fc.string({ unit: anyUnit }), fc.json(), fc.lorem({ maxCount: 200 }));
const workspaces = fc.record({ ...Object.fromEntries(textFields.map((field) => [field, text])), operation: fc.constantFrom(...operations) })
  .map((workspace) => ({ ...workspace }) as Workspace);

const pack = (json: string | Uint8Array) => `v1.${deflateSync(json).toString("base64url")}`;

/** The workspace, or which of the three refusals that a user can be shown. */
async function open(fragment: string): Promise<Workspace | string> {
  try {
    return await decodeFragment(fragment);
  } catch (error) {
    const refusal = /^This link (?:is|was made by a) (damaged|too large|newer)/.exec((error as Error).message);
    assert.ok(refusal, error as Error);
    return refusal[1]!;
  }
}

/** What the format says that some JSON means. */
function meaningOf(json: string): Workspace | "damaged" {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch {
    return "damaged";
  }
  if (Object.prototype.toString.call(data) !== "[object Object]") return "damaged";
  const given = Object.entries(data as object).filter(([field, value]) => Object.hasOwn(emptyWorkspace, field) && value !== null);
  const workspace = { ...emptyWorkspace, ...Object.fromEntries(given) };
  return Object.values(workspace).every((value) => typeof value === "string") && operations.includes(workspace.operation) ? workspace : "damaged";
}

const edits = fc.array(fc.record({ at: fc.nat(), remove: fc.oneof(fc.nat(3), fc.nat()), insert: fc.oneof(fc.stringMatching(/^[\w-]{0,4}$/), fc.string({ unit: anyUnit, maxLength: 2 })) }), { minLength: 1, maxLength: 3 });
const keys = fc.constantFrom(...textFields, "operation", "__proto__", "constructor", "toJSON", "then");
const members = fc.array(fc.tuple(keys, fc.oneof(text, fc.constantFrom(...operations), fc.jsonValue())), { maxLength: 4 });
const foreignJSON = fc.oneof(
  fc.json(),
  members.map((list) => `{${list.map((member) => member.map((part) => JSON.stringify(part)).join(":")).join(",")}}`),
  fc.nat(100_000).map((depth) => `{"other":${"[".repeat(depth)}${"]".repeat(depth)}}`),
);

const properties: Record<string, fc.IAsyncProperty<unknown>> = {
  "a link gives back its workspace, to the page and to zlib": fc.asyncProperty(workspaces, async (workspace) => {
    const fragment = await encodeFragment(workspace);
    assert.match(fragment, /^v1\.[\w-]+$/);
    assert.deepEqual(await open(fragment), workspace);
    assert.deepEqual(meaningOf(inflateSync(Buffer.from(fragment.slice(3), "base64url")).toString()), workspace);
  }),

  "a damaged link is refused, or opens unharmed": fc.asyncProperty(workspaces, edits, async (workspace, changes) => {
    let fragment = await encodeFragment(workspace);
    for (const { at, remove, insert } of changes) {
      const start = at % (fragment.length + 1);
      fragment = fragment.slice(0, start) + insert + fragment.slice(start + remove);
    }
    const opened = await open(fragment);
    if (typeof opened === "string") return;
    // Adler-32 lets a rare change through. The page must then read what zlib does.
    assert.deepEqual(opened, meaningOf(inflateSync(Buffer.from(fragment.slice(fragment.indexOf(".") + 1), "base64url")).toString()));
  }),

  "a link by another hand gives only a workspace's fields": fc.asyncProperty(foreignJSON, async (json) => {
    assert.deepEqual(await open(pack(json)), meaningOf(json));
    assert.deepEqual(Object.keys(Object.prototype), []);
  }),

  "bytes that are not UTF-8 are damage": fc.asyncProperty(fc.uint8Array({ maxLength: 8 }), async (bytes) => {
    const stray = Buffer.concat([Buffer.from('{"policies":"'), Buffer.from([0xff, ...bytes]), Buffer.from('"}')]);
    assert.equal(await open(pack(stray)), "damaged");
  }),

  "the limits hold to the byte": fc.asyncProperty(fc.oneof(fc.integer({ min: -2, max: 2 }), fc.nat(maxDecodedBytes)), async (excess) => {
    const json = "{}".padEnd(maxDecodedBytes + excess);
    assert.deepEqual(await open(pack(json)), excess > 0 ? "too large" : emptyWorkspace);
    assert.equal(await open("v1.".padEnd(maxEncodedLength + excess, "A")), excess > 0 ? "too large" : "damaged");
  }),
};

const share = (1000 * seconds) / Object.keys(properties).length;
for (const [name, property] of Object.entries(properties)) {
  test(name, () => fc.assert(property, seconds ? { seed, numRuns: Infinity, interruptAfterTimeLimit: share } : { seed, numRuns: 25 }));
}
