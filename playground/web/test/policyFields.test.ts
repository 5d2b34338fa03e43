import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { kinds } from "../src/fields/kinds";
import { completionsAt } from "../src/policyFields";

const labels = (path: string, kind = "ClusterPolicy") => completionsAt(path.split(".").filter(Boolean), kind).map((c) => c.label);

test("offers keys and values by path and kind", () => {
  assert.deepEqual(labels("", ""), ["apiVersion", "kind", "metadata", "spec"]);
  assert.deepEqual(labels("spec.rules.validate.failureAction.="), ["Enforce", "Audit"]);
  assert.deepEqual(labels("spec.rules.mutate.foreach.foreach.foreach.order.="), ["Ascending", "Descending"]);
  assert.ok(labels("spec.rules.imageExtractors.Task").includes("path"));
  assert.ok(labels("spec.rules.verifyImages.attestors.entries.attestor.entries.keyless").includes("subjectRegExp"));
  assert.ok(labels("spec.attestors.cosign.key", "ImageValidatingPolicy").includes("kms"));
  assert.ok(labels("spec", "CleanupPolicy").includes("schedule"));
  assert.ok(!labels("spec").includes("schedule"));
  assert.ok(labels("spec.validations", "NamespacedValidatingPolicy").includes("messageExpression"));
  assert.ok(labels("kind.=", "Clus").includes("ClusterPolicy"));
  assert.equal(completionsAt(["spec", "rules", "match", "any", "resources", "operations"], "Policy")[0]?.isKey, false);
});

test("offers nothing where the content is the user's", () => {
  for (const path of ["spec.rules.validate.pattern.spec", "spec.rules.name.=", "constructor", "spec.rules.imageExtractors"]) {
    assert.deepEqual(labels(path), [], path);
  }
  assert.deepEqual(labels("spec", "Pod"), []);
});

test("offers each word that the engine's Allow and OneOf calls spell out", () => {
  const refused = ["manifests", "assert"];
  const setByTheServer = /^(status|resourceVersion|generation|selfLink|managedFields|creationTimestamp|deletion(Timestamp|GracePeriodSeconds))$/;
  const offered = new Set(refused);
  const walk = (path: string[], kind: string) => {
    for (const { label, isKey } of completionsAt(path, kind)) {
      offered.add(label);
      if (isKey && !path.includes(label)) walk([...path, label], kind);
    }
  };
  for (const kind of kinds.keys()) walk([], kind);
  walk(["spec", "rules", "imageExtractors", "Task"], "Policy");

  const words = ["cel/celpolicy", "policy/compile", "rule/condition", "rule/match", "rule/mutate", "rule/podsecurity"].flatMap((name) => {
    const folder = new URL(`../../../engine/internal/${name}/`, import.meta.url);
    return readdirSync(folder)
      .filter((file) => file.endsWith(".go") && !file.endsWith("_test.go"))
      .flatMap((file) => readFileSync(new URL(file, folder), "utf8").match(/\.(Allow|OneOf)\([^)]*/g) ?? [])
      .flatMap((call) => call.match(/"\w+"/g) ?? [])
      .map((quoted) => quoted.slice(1, -1));
  });
  assert.ok(words.length > 100);
  assert.deepEqual(words.filter((word) => !offered.has(word) && !setByTheServer.test(word)), []);
});
