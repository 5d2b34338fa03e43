package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// readerFlags are those of a command that works on files or on a cluster, and writes to neither.
type readerFlags struct {
	textFlags
	connection connectionFlags
	inCluster  bool
	format     string
	formats    []string
}

// register takes the first of formats as the default.
func (f *readerFlags) register(command *cobra.Command, clusterUsage string, formats ...string) {
	flags := command.Flags()
	f.formats = formats
	f.connection.register(flags)
	flags.BoolVarP(&f.inCluster, "cluster", "c", false, clusterUsage)
	flags.StringVar(&f.format, "output-format", formats[0], "the `format`: one of "+strings.Join(formats, ", "))
	flags.BoolVar(&f.removeColor, "remove-color", false, "use no colour, even on a terminal")
	completeChoices(command, "output-format", formats...)
}

// connect checks the flags. Without --cluster, the client is nil.
func (f *readerFlags) connect() (*kube.Client, error) {
	switch {
	case !slices.Contains(f.formats, f.format):
		return nil, unknownFormat(f.format, f.formats)
	case f.inCluster:
		return f.connection.connect()
	case f.connection != connectionFlags{}:
		return nil, errors.New("--kubeconfig and --context go with --cluster")
	}
	return nil, nil
}

func unknownFormat(format string, known []string) error {
	return errors.New(offline.WithSuggestion(fmt.Sprintf("--output-format must be one of %s, not %q", strings.Join(known, ", "), format), format, known))
}

// open is connect, with a discovery that has read the cluster's kinds.
func (f *readerFlags) open(ctx context.Context) (*kube.Client, *kube.Discovery, error) {
	client, err := f.connect()
	if client == nil {
		return nil, nil, err
	}
	discovery := kube.NewDiscovery(client)
	_, err = discovery.Refresh(ctx)
	return client, discovery, err
}

// storedPolicies compiles the cluster's policies and exceptions.
func storedPolicies(ctx context.Context, loader *offline.Loader, client *kube.Client, catalog *kube.Catalog) (policies []*offline.Policy, err error) {
	err = inventory.StoredPolicies(ctx, client, catalog, func(_ kube.Served, object []byte) { policies = append(policies, loader.Stored(object)...) })
	return policies, err
}
