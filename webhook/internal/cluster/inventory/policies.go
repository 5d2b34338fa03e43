// Package inventory reads a cluster's policies and objects once, for the commands that do not serve.
package inventory

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Refused is a stored policy that Stile would not let be created.
type Refused struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Namespace  string   `json:"namespace,omitempty"`
	Name       string   `json:"name"`
	Reasons    []string `json:"reasons"`
}

// Check compiles every stored policy of Kyverno's, and writes nothing.
func Check(ctx context.Context, client *kube.Client) (refused []Refused, checked int, err error) {
	catalog, err := kube.NewDiscovery(client).Refresh(ctx)
	if err != nil {
		return nil, 0, err
	}
	err = StoredPolicies(ctx, client, catalog, func(served kube.Served, object []byte) {
		var found kube.Object
		_ = json.Unmarshal(object, &found) // It has been read as JSON, and without a name it is refused.
		if reasons := reasonsAgainst(served.Kind, object); len(reasons) > 0 {
			refused = append(refused, Refused{served.APIVersion(), served.Kind, found.Meta.Namespace, found.Meta.Name, reasons})
		}
		checked++
	})
	return refused, checked, err
}

// StoredPolicies streams a cluster's policies, exceptions and GlobalContextEntries. visit must copy what it keeps.
func StoredPolicies(ctx context.Context, client *kube.Client, catalog *kube.Catalog, visit func(kube.Served, []byte)) error {
	for _, served := range policyKinds(catalog) {
		_, err := client.List(ctx, kube.Selection{Resource: served.Resource}, func(object json.RawMessage) error {
			visit(served, object)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// policyKinds gives each kind once, in the version that Stile watches if it watches it.
func policyKinds(catalog *kube.Catalog) (kinds []kube.Served) {
	own := []string{"ClusterPolicy", "Policy", "PolicyException", "GlobalContextEntry", "CleanupPolicy", "ClusterCleanupPolicy"}
	for _, served := range catalog.Served {
		if served.Group != "policies.kyverno.io" && (served.Group != "kyverno.io" || !slices.Contains(own, served.Kind)) {
			continue
		}
		switch i := slices.IndexFunc(kinds, func(k kube.Served) bool { return k.Group == served.Group && k.Kind == served.Kind }); {
		case i < 0:
			kinds = append(kinds, served)
		case served.Version == "v1":
			kinds[i] = served
		}
	}
	return kinds
}

func reasonsAgainst(kind string, object []byte) []string {
	if kind != "GlobalContextEntry" {
		checked := policycheck.Compile(object)
		return checked.Reasons()
	}
	if err := lookup.CheckEntry(object); err != nil {
		return []string{err.Error()}
	}
	return nil
}
