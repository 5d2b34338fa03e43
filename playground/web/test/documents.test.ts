import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { readText, sortDocument } from "../src/state/documents";
import { pod, policy } from "./support/samples";

test("a file is read in UTF-8 or UTF-16, and refused otherwise", () => {
  const text = "name: café\nkind: Pod\n";
  for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) {
    for (const bytes of [Buffer.from(saved), Buffer.from(saved, "utf16le"), Buffer.from(saved, "utf16le").swap16()]) {
      assert.equal(readText("a.yaml", bytes), text);
    }
  }
  for (const bytes of [Buffer.from(text, "latin1"), Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0])]) {
    assert.throws(() => readText("a.yaml", bytes), /a\.yaml .* save it as UTF-8/);
  }
});

test("a List goes where its items belong", () => {
  const [aPolicy, aPod] = [policy(), pod("web:1")].map((text) => parse(text) as object);
  const list = (...items: unknown[]) => ({ apiVersion: "v1", items, kind: "List" });
  const typed = { apiVersion: "kyverno.io/v1", kind: "ClusterPolicyList", items: [{ metadata: { name: "a" } }] };
  for (const text of [stringify(list(aPolicy)), JSON.stringify(list(aPolicy), null, "\t"), JSON.stringify([aPolicy]), stringify(typed), `${policy()}broken: [`]) {
    assert.deepEqual(sortDocument(text), [{ pane: "policies", text }]);
  }
  const mixed = sortDocument(stringify(list(aPod, aPolicy))).map(({ pane, text }) => [pane, parse(text) as object]);
  assert.deepEqual(mixed, [["resources", aPod], ["policies", aPolicy]]);
});
