package why

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/settings"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// ServerFlags are those of serve that change a decision.
type ServerFlags struct {
	// Set has them all, under the names that serve gives them.
	Set *pflag.FlagSet

	configMap           string
	exceptionNamespaces []string
	groups              []string
	shadow, failsOpen   bool
}

// NewServerFlags returns flags of which none is given.
func NewServerFlags() *ServerFlags {
	const usual = " (default: as the installation's Deployment has it)"
	f := &ServerFlags{Set: pflag.NewFlagSet("serve", pflag.ContinueOnError)}
	f.Set.StringVar(&f.configMap, "config-map", "", "the `NAME` of the ConfigMap with the settings"+usual)
	f.Set.StringSliceVar(&f.exceptionNamespaces, "exception-namespace", nil, "a `NAMESPACE` whose PolicyExceptions count, or * for all"+usual)
	f.Set.StringSliceVar(&f.groups, "policy-groups", nil, "the API `GROUPS` whose policies Stile serves"+usual)
	f.Set.BoolVar(&f.shadow, "shadow", false, "Stile denies nothing"+usual)
	f.Set.BoolVar(&f.failsOpen, "forceFailurePolicyIgnore", false, "no error denies"+usual)
	return f
}

// overlay takes the flags that are given in other.
func (f *ServerFlags) overlay(other *ServerFlags) {
	if other.Set.Changed("config-map") {
		f.configMap = other.configMap
	}
	if other.Set.Changed("exception-namespace") {
		f.exceptionNamespaces = slices.DeleteFunc(other.exceptionNamespaces, func(name string) bool { return name == "" })
	}
	if other.Set.Changed("policy-groups") {
		f.groups = other.groups
	}
	if other.Set.Changed("shadow") {
		f.shadow = other.shadow
	}
	if other.Set.Changed("forceFailurePolicyIgnore") {
		f.failsOpen = other.failsOpen
	}
}

// installation is how the cluster's Stile is set up.
type installation struct {
	*ServerFlags
	namespace string
	settings  *settings.Settings
	served    policygroup.Choice
	// isDisarmed means that it has no webhooks.
	isDisarmed bool
	// doubtsExceptions means that it is not known where exceptions count.
	doubtsExceptions bool
}

func (i *installation) acceptsExceptionsIn(namespace string) bool {
	return policycheck.Namespaces(i.exceptionNamespaces).Has(namespace)
}

func (q *inquiry) findInstallation(ctx context.Context) (*installation, error) {
	registered, err := registration.Locate(ctx, q.client, registration.Target{Name: q.StileName})
	found := &installation{ServerFlags: NewServerFlags(), namespace: cmp.Or(q.StileNamespace, registered, "stile-system")}
	found.isDisarmed = err == nil && registered == ""
	if err != nil {
		q.note("Stile's webhooks could not be read, so it is taken to be armed, and in %s: %v", found.namespace, err)
	}
	err = q.readFlags(ctx, found)
	if found.isDisarmed && err != nil {
		return nil, fmt.Errorf("no Stile has registered under the name %q, so check --name and --stile-namespace: %w", q.StileName, err)
	}
	if err != nil {
		q.note("Stile's flags could not be read, so those that you do not give have their defaults: %v", err)
		found.doubtsExceptions = !q.Overrides.Set.Changed("exception-namespace")
	}
	found.overlay(q.Overrides)
	if found.groups != nil {
		if found.served, err = policygroup.Parse(found.groups); err != nil {
			return nil, fmt.Errorf("--policy-groups: %w", err)
		}
	}
	found.settings = q.readSettings(ctx, kube.Key{Namespace: found.namespace, Name: cmp.Or(found.configMap, q.StileName)})
	return found, nil
}

func (q *inquiry) readFlags(ctx context.Context, into *installation) error {
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct{ Command, Args []string }
				}
			}
		}
	}
	deployments := kube.Resource{Group: "apps", Version: "v1", Name: "deployments"}
	if err := q.client.Get(ctx, deployments.Path(into.namespace, q.StileName), &deployment); err != nil {
		return err
	}
	into.Set.ParseErrorsAllowlist.UnknownFlags = true
	into.Set.SetOutput(io.Discard)
	for _, container := range deployment.Spec.Template.Spec.Containers {
		words := slices.Concat(container.Command, container.Args)
		if i := slices.Index(words, "serve"); i >= 0 {
			return into.Set.Parse(words[i+1:])
		}
	}
	return fmt.Errorf("no container of the Deployment %s/%s runs serve", into.namespace, q.StileName)
}

func (q *inquiry) readSettings(ctx context.Context, key kube.Key) *settings.Settings {
	var configMap struct{ Data map[string]string }
	err := q.client.Get(ctx, kube.ConfigMaps.Path(key.Namespace, key.Name), &configMap)
	if err != nil {
		q.note("The ConfigMap %s could not be read, so the settings have their defaults: %v", key, err)
	}
	found, problems := settings.Of(configMap.Data)
	for _, problem := range problems {
		q.note("The key %s of the ConfigMap %s is left out, and a running Stile may keep an earlier value: %v", problem.Key, key, problem.Err)
	}
	return found
}
