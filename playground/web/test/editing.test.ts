import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { kindAt, pathAt } from "../src/editor/yamlPath";
import { latestOnly } from "../src/engine/latest";
import { indentJson } from "../src/text";

test("the cursor's path follows indentation", () => {
  const above = ["spec:", "  rules:", "  - name: a", "    # note: b", "", "    validate:"];
  assert.deepEqual(pathAt([...above, "      mes"]), ["spec", "rules", "validate"]);
  assert.deepEqual(pathAt([...above, "      failureAction: E"]), ["spec", "rules", "validate", "failureAction", "="]);
  assert.deepEqual(pathAt([...above, "  - "]), ["spec", "rules"]);
  assert.deepEqual(pathAt([...above, "me"]), []);
  assert.equal(kindAt(["kind: A", "---", "spec:", "kind: B"], 2), "B");
});

test("a patch is indented, and its numbers and strings stay as they are", () => {
  const value = [{ op: "add", value: { list: [], text: 'a, "b": {c} \\', n: [1, null] } }];
  assert.equal(indentJson(JSON.stringify(value)), JSON.stringify(value, null, 2));
  assert.equal(indentJson("[9007199254740993]"), "[\n  9007199254740993\n]");
});

test("edits that were overtaken are not evaluated", async () => {
  const seen: number[] = [];
  const submit = latestOnly((input: number) => Promise.resolve(void seen.push(input)));
  [1, 2, 3, 4].forEach(submit);
  await setImmediate();
  assert.deepEqual(seen, [1, 4]);
});
