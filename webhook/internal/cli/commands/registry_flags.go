package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/images/host"
)

var credentialHelpers = []string{"default", "amazon", "azure", "github", "google"}

// registryFlags say how to reach registries and Sigstore, for every command that can verify an image.
type registryFlags struct {
	config host.Config
}

// register is given the credential helpers that are used unless the flag names others.
func (f *registryFlags) register(flags *pflag.FlagSet, helpers ...string) {
	flags.StringSliceVar(&f.config.Providers, "registry-credential-helper", helpers, "a `SOURCE` of credentials for registries: "+strings.Join(credentialHelpers, ", "))
	flags.BoolVar(&f.config.AllowInsecure, "allow-insecure-registry", false, "accept a registry that has no TLS")
	flags.StringVar(&f.config.Settings.TUFMirror, "tuf-mirror", "", "the `URL` of the TUF repository with Sigstore's trust root (default: the public one)")
	flags.StringVar(&f.config.Settings.TUFRootPath, "tuf-root", "", "the `FILE` or URL of that repository's root.json")
}

func (f *registryFlags) check() error {
	for _, helper := range f.config.Providers {
		if !slices.Contains(credentialHelpers, helper) {
			return fmt.Errorf("--registry-credential-helper must be one of %s, not %q", strings.Join(credentialHelpers, ", "), helper)
		}
	}
	return nil
}
