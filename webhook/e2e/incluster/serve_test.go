//go:build e2e

package incluster

import "testing"

// TestOneReplica shares a control plane among its parts, since starting one is most of their time.
func TestOneReplica(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	// Stile must start although this group never answers.
	c.mustApply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example}, spec: {group: broken.example,
		version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: shop, name: absent}}}`)
	r := c.newService().start("--exception-namespace", "shop")
	c.awaitIn(ofPolicies, "/policyvalidate")
	for _, part := range []struct {
		name string
		test func(cluster, *testing.T, *replica)
	}{
		{"rules follow the policies", rulesFollowThePolicies},
		{"an edited configuration is repaired", editsAreRepaired},
		{"webhookConfiguration", webhookConfigurationIsHonoured},
		{"a wildcard leaves reviews alone", wildcardLeavesReviewsAlone},
		{"a kind that comes later", laterKindApplies},
		{"a policy that changes webhook", movingPolicyLeavesNoGap},
		{"enforcement: a mutation that changes webhook", movingMutationRunsOnce},
		{"enforcement: a policy that changes version", editOfTheVersionLeavesNoGap},
		{"enforcement: each policy sees its version", eachPolicySeesItsVersion},
		{"enforcement: reinvocation", mutationsRunAsOftenAsTheySay},
		{"enforcement: conditions evict no policy", conditionsEvictNoPolicy},
		{"enforcement: conditions replace the settings'", conditionsReplaceTheSettings},
		{"a second installation", secondInstallationStandsBack},
		{"invalid policies", invalidPolicies},
		{"a tenant's memory", tenantHasAShareOfMemory},
		{"settings", settingsReload},
		{"exceptions", exceptionsNeedTheirNamespace},
		{"namespace labels and roles", labelsAndRoles},
		{"ConfigMaps and calls", configMapsAndCalls},
		{"a namespaced policy is confined", namespacedPolicyIsConfined},
		{"GlobalContextEntry", globalContextEntries},
		{"policies in CEL", celPolicies},
		{"a rollout in CEL", aPolicyInCELIsRolledOut},
		{"kinds come from the cluster", kindsComeFromTheCluster},
		{"apply --cluster", applyReadsTheCluster},
		{"a Secret stays out of the log", secretStaysOutOfTheLog},
	} {
		c.run(part.name, func(c cluster, t *testing.T) {
			c.awaitNoWebhooks()
			part.test(c, t, r)
		})
	}
}
