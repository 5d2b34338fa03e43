package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/inventory"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// applyCluster is the cluster that apply reads, if any.
type applyCluster struct {
	enabled    bool
	connection connectionFlags
	scope      inventory.Scope
	// client is set once load has connected.
	client *kube.Client
}

func (c *applyCluster) register(command *cobra.Command) {
	flags := command.Flags()
	c.connection.register(flags)
	flags.BoolVarP(&c.enabled, "cluster", "c", false, "answer look-ups from a cluster and, unless --resource names files, judge its objects")
	flags.StringVarP(&c.scope.Namespace, "namespace", "n", "", "with --cluster, judge only this `namespace`")
	flags.BoolVar(&c.scope.ClusterWide, "cluster-wide-resources", false, "with --cluster, judge only cluster-scoped objects")
}

// warnIfOff is no error, because kyverno lets a pipeline pass these flags with files too.
func (c *applyCluster) warnIfOff(command *cobra.Command) {
	if !c.enabled {
		warnUnused(command, "it goes with --cluster", "kubeconfig", "context", "namespace", "cluster-wide-resources")
	}
}

// load gives config the cluster's look-ups, and fills resources. As for
// kyverno, an item of wanted that is no file is the name of an object.
func (c *applyCluster) load(ctx context.Context, loader *offline.Loader, config *offline.Config, resources *offline.ResourceSet, source diskAndGit, wanted []string) {
	client, err := c.connection.connect()
	if err != nil {
		loader.Report(offline.Diagnose(err)...)
		return
	}
	c.client = client
	discovery := kube.NewDiscovery(client)
	config.Cluster.Live = lookup.ForCommand(ctx, client, discovery, offline.QueriesOf(config.Policies))
	var triggers []engine.Trigger
	for _, policy := range config.Policies {
		triggers = append(triggers, policy.Triggers()...)
	}

	var paths, names []string
	for _, item := range wanted {
		// No object has a slash in its name, and every path in a Git repository does.
		if _, err := os.Stat(item); err == nil || item == files.Stdin || strings.Contains(item, "/") {
			paths = append(paths, item)
		} else {
			names = append(names, item)
		}
	}
	resources.AddFiles(source.Open, paths...)
	if paths != nil && names == nil {
		return
	}
	found := map[string]bool{}
	var spoolErr error
	err = inventory.Objects(ctx, client, discovery, triggers, c.scope, func(meta *kube.Meta, object []byte) {
		isNamed := slices.Contains(names, meta.Name)
		if isNamed {
			found[meta.Name] = true
		}
		if spoolErr == nil && (names == nil || isNamed) {
			spoolErr = resources.AddStored(object)
		}
	})
	err = errors.Join(err, spoolErr)
	for _, name := range names {
		if !found[name] && err == nil {
			err = fmt.Errorf("%s is neither a file nor the name of an object that the policies match", name)
		}
	}
	loader.Report(offline.Diagnose(err)...)
}
