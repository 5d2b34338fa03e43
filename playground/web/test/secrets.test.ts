import assert from "node:assert/strict";
import { test } from "node:test";
import { withoutSecrets } from "../src/state/secrets";
import { emptyWorkspace } from "../src/state/workspace";

const shared = (resources: string) => withoutSecrets({ ...emptyWorkspace, resources }).resources;
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration";

/** What stands between « and » must be hidden, and all else must stay. */
const whole = (marked: string) => marked.replace(/[«»]/g, "");
const hidden = (marked: string) => marked.replace(/«[^»]*»/g, '"(hidden)"');

const cases = {
  "a manifest": "kind: Secret # the till\nmetadata: {name: till}\ndata:\n  pin: «cnll» # base64\n  none:\nstringData: {code: «4711», word: «'a: b'»}\n",
  "blocks and folded lines": "kind: Secret\nstringData:\n  key: «|\n    one\n    two»\n\n  long: «one\n    two»\ntype: Opaque\n",
  "JSON with tabs": '{\n\t"data": {"pin": «"cnll"»},\n\t"kind": "Secret"\n}',
  "several documents": "kind: ConfigMap\ndata: {a: b}\n---\nkind: Secret\ndata: {a: «b»}\n---\nbroken: [\n",
  "data that is no mapping": "kind: Secret\ndata: «cnll»\nstringData: [«rye»]",
  "repeated keys": "kind: Secret\ndata: {a: «b», a: «c»}\ndata: {a: «d»}",
  "aliases and merges": "pin: &pin «rye»\nbase: &base {data: {a: «b»}}\nitems:\n- {kind: Secret, <<: *base, stringData: &loop {pin: *pin, loop: *loop}}",
  "copies in annotations": `kind: Secret\nmetadata:\n  annotations:\n    owner: shop\n    ${lastApplied}: «|\n      {}»\n    copy: «'{"data":{"a":"b"}}'»\n`,
  "a List": "kind: List\nitems:\n- {kind: Secret, data: {a: «b»}}\n- {kind: ConfigMap, data: {a: b}}",
  "a SecretList": "kind: SecretList\nitems:\n- data: {a: «b»}",
  "a review": "request:\n  kind: {version: v1, kind: Secret}\n  object: {data: {a: «b»}}\n  oldObject: {data: {a: «c»}}",
  "a wrapper": `metadata: {annotations: {${lastApplied}: «'{"spec":{"kind":"Secret","data":{"a":"b"}}}'»}}\nspec: {kind: Secret, data: {a: «b»}}`,
  "look-ups": `- {url: /api/v1/namespaces/shop/secrets/till, answer: {data: {a: «b»}}}
- {url: /api/v1/secrets, answer: {items: [{data: {a: «b»}}]}}
- {type: resources, kind: Secret, answer: [{data: {a: «b»}}]}
- {type: configMap, name: secrets, answer: {data: {a: b}}}`,
  "a mere reference": `kind: Gateway\nmetadata: {annotations: {${lastApplied}: '{"ref":{"kind":"Secret"}}'}}\nref: {kind: Secret, name: till}`,
};

for (const [name, marked] of Object.entries(cases)) {
  test(`only a Secret's values are hidden in ${name}`, () => assert.equal(shared(whole(marked)), hidden(marked)));
}

test("every editor is searched, and the work itself is not changed", () => {
  const marked = cases["a manifest"];
  for (const pane of ["policies", "exceptions", "lookups", "resources", "oldResources", "document"] as const) {
    const workspace = Object.freeze({ ...emptyWorkspace, [pane]: whole(marked) });
    assert.deepEqual(withoutSecrets(workspace), { ...emptyWorkspace, [pane]: hidden(marked) });
  }
});

test("a generate rule keeps all but its Secret's constant values", () => {
  const marked = `spec:
  rules:
  - generate: {kind: Secret, name: till, data: {type: Opaque, data: {pin: «cnll», owner: "{{ request.name }}"}}}
  - generate:
      foreach: [{kind: Secret, data: {type: Opaque, stringData: {pin: «rye»}}}]`;
  assert.equal(withoutSecrets({ ...emptyWorkspace, policies: whole(marked) }).policies, hidden(marked));
});

test("a Secret that cannot be read is not shared", () => {
  for (const broken of ["kind: Secret\ndata:\n\tpin: cnll", 'data: {pin: "cnll}\nkind: Secret', '{"kind": "Pod"}\n{"kind": "Secret", "data": {"pin": "cnll"}}']) {
    assert.throws(() => shared(broken), /in Resources has a Secret and is not valid YAML/, broken);
  }
});
