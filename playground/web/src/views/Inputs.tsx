// The two panels of texts: what decides, and what is decided on.
import { Editor } from "../editor/Editor";
import type { Pane } from "../protocol";
import { evaluation } from "../state/evaluation";
import { policyTab, resourceTab } from "../state/navigation";
import { workspace } from "../state/store";
import { RequestForm } from "./RequestForm";
import { Tabs, type Tab } from "./Tabs";

export const panes: Record<Pane, { label: string; hint: string }> = {
  policies: { label: "Policies", hint: "Write or drop Kyverno policies here,\nwith --- between them." },
  exceptions: { label: "Exceptions", hint: "PolicyExceptions, with --- between them." },
  lookups: {
    label: "Look-ups",
    hint: "Answers to the policies' look-ups, such as:\n\n- type: configMap\n  namespace: default\n  name: settings\n  answer:\n    data: {tier: gold}\n- type: apiCall\n  url: /api/v1/namespaces\n  answer: {items: []}\n- type: image\n  image: example.com/web:1\n  digest: sha256:…\n  config: {os: linux}\n  signatures:\n  - kms: awskms:///alias/release",
  },
  resources: { label: "Resources", hint: "Write or drop manifests here, with ---\nbetween them. An AdmissionReview works too." },
  oldResources: { label: "Old resources", hint: "For an UPDATE: the resources as they were.\nChoose the operation under Request." },
};

function tabOf<Id extends Pane>(id: Id): Tab<Id> {
  const problems = evaluation.value?.diagnostics.filter(({ place, warning }) => place.pane === id && !warning).length;
  const extra = id !== "policies" && id !== "resources";
  return { id, label: panes[id].label, badge: problems || (extra && workspace.value[id].trim() !== ""), problem: Boolean(problems) };
}

export const PolicyPanel = () => (
  <section class="panel input">
    <Tabs label="Policies" chosen={policyTab} tabs={[tabOf("policies"), tabOf("exceptions"), tabOf("lookups")]}>
      <Editor pane={policyTab.value} {...panes[policyTab.value]} />
    </Tabs>
  </section>
);

export function ResourcePanel() {
  const { operation, username, groups, roles, clusterRoles, namespaceLabels } = workspace.value;
  const customised = operation !== "CREATE" || [username, groups, roles, clusterRoles, namespaceLabels].some(Boolean);
  const tab = resourceTab.value;
  return (
    <section class="panel input">
      <Tabs label="Resources" chosen={resourceTab} tabs={[tabOf("resources"), tabOf("oldResources"), { id: "request", label: "Request", badge: customised }]}>
        {tab === "request" ? <RequestForm /> : <Editor pane={tab} {...panes[tab]} />}
      </Tabs>
    </section>
  );
}
