package commands

import (
	"fmt"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// connectionFlags say which cluster.
type connectionFlags struct {
	kubeconfig, context string
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default: as for kubectl, or the Pod's service account)")
	flags.StringVar(&f.context, "context", "", "the `NAME` of the kubeconfig's context")
}

func (f *connectionFlags) connect() (*kube.Client, error) {
	return kube.Connect(f.kubeconfig, f.context)
}

// installationFlags say which Stile in it.
type installationFlags struct {
	namespace, name string
}

func (f *installationFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.namespace, "namespace", "n", "stile-system", "Stile's own `NAMESPACE`")
	flags.StringVar(&f.name, "name", "stile", "the `NAME` in those of Stile's webhooks and other objects")
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func (f *installationFlags) check() error {
	for flag, value := range map[string]string{"namespace": f.namespace, "name": f.name} {
		if !dnsLabel.MatchString(value) {
			return fmt.Errorf("--%s must be up to 63 lower-case letters, digits and dashes, not %q", flag, value)
		}
	}
	return nil
}

func (f *installationFlags) target() registration.Target {
	return registration.Target{Name: f.name, Namespace: f.namespace}
}
