package policycheck

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// placement is what a generate rule, or one of its loops, says of where objects are.
type placement struct {
	APIVersion, Kind, Namespace string
	Clone                       struct{ Namespace, Name string }
	CloneList                   struct {
		Namespace string
		Kinds     []string
	}
	ForEach []placement
}

// finder gives the resources of a kind.
type finder func(apiVersion, kind string) []kube.Served

// freshFinder reads the catalog again, once, for a kind that it lacks: a CRD often comes in one file with its policy.
func (a *Admitter) freshFinder(ctx context.Context, catalog *kube.Catalog) finder {
	refresh := sync.OnceFunc(func() {
		fresh, _ := a.RefreshCatalog(ctx) // Failing that, the kind goes unchecked.
		catalog = cmp.Or(fresh, catalog)
	})
	return func(apiVersion, kind string) []kube.Served {
		if kind != "" && catalog.Find(apiVersion, kind) == nil {
			refresh()
		}
		return catalog.Find(apiVersion, kind)
	}
}

// checkScopes refuses a generate rule that puts a kind in a scope which the cluster does not give it.
func checkScopes(spec json.RawMessage, isNamespaced bool, find finder) error {
	var parsed struct {
		Rules []struct {
			Name     string
			Generate placement
		}
	}
	_ = json.Unmarshal(spec, &parsed) // It has compiled.
	for _, rule := range parsed.Rules {
		for _, b := range append(rule.Generate.ForEach, rule.Generate) {
			if err := b.check(isNamespaced, find); err != nil {
				return fmt.Errorf("rule %q: %w", rule.Name, err)
			}
		}
	}
	return nil
}

func (b *placement) check(isNamespaced bool, find finder) error {
	fits := func(apiVersion, kind, field, namespace string) error {
		switch found := find(apiVersion, kind); {
		case len(found) != 1:
		case !found[0].Namespaced && isNamespaced:
			return fmt.Errorf("a namespaced policy cannot generate the cluster-scoped kind %s", kind)
		case !found[0].Namespaced && namespace != "":
			return fmt.Errorf("%s is cluster-scoped, so %s must be empty", kind, field)
		case found[0].Namespaced && namespace == "":
			return fmt.Errorf("%s is namespaced, so %s is required", kind, field)
		}
		return nil
	}
	var err error
	for _, written := range b.CloneList.Kinds {
		split := strings.LastIndex(written, "/")
		err = cmp.Or(err, fits(written[:max(split, 0)], written[split+1:], "cloneList.namespace", b.CloneList.Namespace))
	}
	if b.CloneList.Kinds == nil {
		err = fits(b.APIVersion, b.Kind, "namespace", b.Namespace)
	}
	if b.Clone.Name != "" {
		err = cmp.Or(err, fits(b.APIVersion, b.Kind, "clone.namespace", b.Clone.Namespace))
	}
	return err
}
