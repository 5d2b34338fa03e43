import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { deflateSync } from "node:zlib";
import { decodeFragment, encodeFragment, maxDecodedBytes, maxEncodedLength } from "../src/state/link";
import { emptyWorkspace } from "../src/state/workspace";

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8").trim();
const pack = (json: string) => `v1.${deflateSync(json).toString("base64url")}`;

test("a version 1 link opens as it always has", async () => {
  const saved = JSON.parse(fixture("saved-v1.json")) as { workspace: unknown };
  assert.deepEqual(await decodeFragment(fixture("link-v1.txt")), saved.workspace);
});

test("a link gives back any text", async () => {
  const workspace = { ...emptyWorkspace, policies: "é 🥐 \0 </script>", operation: "DELETE" as const };
  assert.deepEqual(await decodeFragment(await encodeFragment(workspace)), workspace);
});

test("a bad link is refused with its cause", async () => {
  const good = fixture("link-v1.txt");
  for (const damaged of ["x", "v0.AAAA", "v1.", "v1.%%", good.slice(0, -4), pack("[]"), pack('{"policies":1}'), pack('{"operation":"GET"}')]) {
    await assert.rejects(decodeFragment(damaged), /damaged/, damaged);
  }
  await assert.rejects(decodeFragment("v2.AAAA"), /newer/);
  await assert.rejects(decodeFragment(`v1.${"A".repeat(maxEncodedLength)}`), /too large/);
  await assert.rejects(decodeFragment(pack(JSON.stringify({ policies: " ".repeat(maxDecodedBytes) }))), /too large/);
});

test("no link is made that could not be opened", async () => {
  for (const policies of [" ".repeat(maxDecodedBytes), randomBytes(maxEncodedLength).toString("hex")]) {
    await assert.rejects(encodeFragment({ ...emptyWorkspace, policies }), /too large/);
  }
});
