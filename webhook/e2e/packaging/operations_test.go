//go:build e2e

package packaging

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	listPolicies = `kubectl get clusterpolicies,policies,policyexceptions,globalcontextentries -A -o 'jsonpath={range .items[*]}{.metadata.uid} {.spec}{"\n"}{end}'`
	listCRDs     = `kubectl get crds -o 'jsonpath={range .items[*]}{.metadata.uid} {.metadata.resourceVersion}{"\n"}{end}'`
	listWebhooks = `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o name`
	probe        = `kubectl create configmap probe --dry-run=server`
	addPolicies  = `kubectl wait --for condition=Established crd --all && kubectl create -f testdata/policies.yaml`
)

// The parts share a control plane, because one is slow to start.
func TestDocumentedOperations(t *testing.T) {
	s := newShell(t)
	s.startCluster()
	migrateAndRollBack(t, s)
	s.run("helm uninstall kyverno -n kyverno && kubectl delete crds --all")
	installAlone(t, s)
	s.run("kubectl delete crds --all")
	installPlainYAML(t, s)
}

func migrateAndRollBack(t *testing.T, s *shell) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())

	s.run(`helm install kyverno "$KYVERNO_CHART" -n kyverno --create-namespace && ` + addPolicies)
	policies, crds := s.run(listPolicies), s.run(listCRDs)
	require.Equal(t, 4, strings.Count(policies, "\n"))

	s.run(s.documented("backup"))
	verdict, _, err := s.try(s.documented("check"))
	require.Error(t, err, "this Kyverno does not run, so it has written no report")
	require.Contains(t, verdict, "NO-GO: 0 different, 1 unchecked")
	s.run(s.documented("shadow"))
	// This Kyverno lacks the kinds in CEL, so the chart adds those.
	assert.Subset(t, strings.Split(s.run(listCRDs), "\n"), strings.Split(crds, "\n"), "installing Stile touched Kyverno's CRDs")
	stop := s.serve(address)
	s.await(listWebhooks, "stile-policy-validating")
	s.run(probe)

	_, _, err = s.try(s.documented("remove"))
	require.Error(t, err, "Kyverno was removed before its CRDs were protected")
	s.run(s.documented("protect"))
	crds = s.run(listCRDs)
	s.run(s.documented("enforce"))
	stop()
	stop = s.serve(address)
	defer stop()
	s.await(probe, "the probe is refused")
	s.run(s.documented("remove"))
	assert.Empty(t, s.run("helm list -n kyverno -q"))
	assert.Equal(t, policies, s.run(listPolicies), "after the switch")
	assert.Equal(t, crds, s.run(listCRDs), "the switch touched the CRDs")
	s.await(probe, "the probe is refused")
	s.run("kubectl wait --for condition=Ready clusterpolicies,policies --all")

	s.run(s.documented("rollback"))
	crds = s.run(listCRDs)
	s.run(s.documented("uninstall"))
	s.await(listWebhooks, "^$")
	// Stile still runs, as a Pod does for a while.
	assert.Never(t, func() bool { return s.run(listWebhooks) != "" }, time.Second, 200*time.Millisecond)
	assert.NotContains(t, s.run("kubectl get clusterroles,clusterrolebindings -o name"), "/stile:")
	assert.Equal(t, policies, s.run(listPolicies), "after the rollback")
	assert.Equal(t, crds, s.run(listCRDs), "uninstalling Stile touched the CRDs")
}

func installAlone(t *testing.T, s *shell) {
	s.run("kubectl label namespace stile-system pod-security.kubernetes.io/enforce=restricted")
	s.run(s.documented("install"))
	s.run(addPolicies)
	policies := s.run(listPolicies)
	assert.Contains(t, policies, `"validationFailureAction":"Audit"`)
	_, stderr, _ := s.try(`kubectl patch cpol keep-bindings --type json -p '[{"op": "add", "path": "/spec/rules/0/context", "value": [{"globalReference": {}}]}]'`)
	assert.Contains(t, stderr, "spec.rules[0].context[0].globalReference.name: Required value")

	s.run(s.documented("upgrade"))
	assert.Contains(t, s.run("helm get manifest stile -n stile-system"), "name: clusterpolicies.kyverno.io", "an upgrade dropped Stile's own CRDs")
	s.run(s.documented("uninstall"))
	assert.Equal(t, policies, s.run(listPolicies))
}

func installPlainYAML(t *testing.T, s *shell) {
	s.run(s.documented("plain"))
	s.run(addPolicies)
	policies := s.run(listPolicies)
	s.run(s.documented("plain-uninstall"))
	assert.Equal(t, policies, s.run(listPolicies))
}
