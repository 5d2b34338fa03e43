import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { checkedText, sortDocument } from "../src/state/documents";
import { pod, policy } from "./support/samples";

test("text gets plain line ends, and is refused if it was in another encoding", () => {
  const text = "kind: Pod\nname: café\n";
  assert.equal(checkedText("a.yaml", `\uFEFF${text.replaceAll("\n", "\r\n")}`), text);
  assert.throws(() => checkedText("a.yaml", Buffer.from(text, "latin1").toString()), /a\.yaml .* line 2; save it as UTF-8/);
  assert.throws(() => checkedText("a.yaml", Buffer.from(text, "utf16le").toString()), /a\.yaml .* line 1; save it as UTF-8/);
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
