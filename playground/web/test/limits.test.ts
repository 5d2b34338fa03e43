import assert from "node:assert/strict";
import { test } from "node:test";
import { thoseToKeep } from "../src/state/decision";
import { requireFit } from "../src/state/documents";
import { keepEarlier, loadEarlier } from "../src/state/storage";
import { emptyWorkspace } from "../src/state/workspace";

const mebibyte = 1024 * 1024;

test("files may have 2 MiB together", () => {
  assert.doesNotThrow(() => requireFit([{ size: mebibyte }, { size: mebibyte }]));
  assert.throws(() => requireFit([{ size: mebibyte }, { size: mebibyte + 1 }]), /larger than 2 MiB/);
});

test("the page keeps 200 decisions, or fewer large ones", () => {
  const lines = (line: string) => Array.from({ length: 201 }, () => ({ line }));
  assert.equal(thoseToKeep(lines("{}")).length, 200);
  assert.equal(thoseToKeep(lines("x".repeat(4 * mebibyte))).length, 4);
});

test("the last 10 versions of the work are set aside", () => {
  const items = new Map<string, string>();
  globalThis.localStorage = { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => void items.set(key, value) } as Storage;
  for (let version = 0; version <= 10; version++) keepEarlier({ ...emptyWorkspace, policies: `${version}` });
  assert.equal(loadEarlier().map(({ workspace }) => workspace.policies).join(" "), "10 9 8 7 6 5 4 3 2 1");
});
