package commands

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// registryAccess is --registry, without which a command reaches no registry, and the flags that go with it.
type registryAccess struct {
	enabled    bool
	flags      registryFlags
	dependents []string
}

func (a *registryAccess) register(command *cobra.Command) {
	command.Flags().BoolVar(&a.enabled, "registry", false, "read images and their signatures from registries, with your Docker credentials")
	dependents := pflag.NewFlagSet("registry", pflag.ContinueOnError)
	a.flags.register(dependents, credentialHelpers...)
	dependents.StringVar(&a.flags.config.Namespace, "secret-namespace", "stile-system", "the `namespace` of a Secret that an image rule names without one")
	dependents.VisitAll(func(flag *pflag.Flag) { a.dependents = append(a.dependents, flag.Name) })
	command.Flags().AddFlagSet(dependents)
	completeChoices(command, "registry-credential-helper", credentialHelpers...)
}

// choice checks the flags. It is nil without --registry.
func (a *registryAccess) choice(command *cobra.Command) (*offline.Registry, error) {
	if !a.enabled {
		warnUnused(command, "it goes with --registry", a.dependents...)
		return nil, nil
	}
	if namespace := a.flags.config.Namespace; !dnsLabel.MatchString(namespace) {
		return nil, fmt.Errorf("--secret-namespace must be the name of a namespace, not %q", namespace)
	}
	return &a.flags.config, a.flags.check()
}
