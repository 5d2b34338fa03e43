// Package migrate says whether Stile can take a cluster over from Kyverno. It only reads.
package migrate

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cli/install"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// Groups returns all the groups that can be moved.
func Groups() []string { return []string{policygroup.Classic, policygroup.CEL} }

// Input says what to check.
type Input struct {
	Client *kube.Client
	// Groups are some of [Groups], each once.
	Groups []string
	// KyvernoNamespace, if set, is the only one in which Kyverno is looked for.
	KyvernoNamespace string
	Release          install.Release
	// Planned, if set, are the values to compare with, in place of an installation.
	Planned install.Values
	// Registry is nil unless registries may be reached.
	Registry                *offline.Registry
	DecisionLogs, AuditLogs []Log
	// MakesCalls lets policies call services, and POST to the API server.
	MakesCalls bool
	// ValuesFile is where the caller saves [Report.Values], for the next commands.
	ValuesFile string
	// Kubeconfig and Context are those that were named, for the same.
	Kubeconfig, Context string
}

// Log is an open log.
type Log struct {
	Name string
	io.Reader
}

type check struct {
	Input
	*Report
	discovery *kube.Discovery
	catalog   *kube.Catalog
	stored    stored
	// kyverno and roles are nil if they could not be read.
	kyverno *installation
	roles   *roles
}

// Run checks. What cannot be read is among the findings, unless it is the cluster as a whole.
func Run(ctx context.Context, input Input) (*Report, error) {
	ctx, cancel := context.WithCancel(ctx) // It ends the watches of look-ups.
	defer cancel()
	c := &check{Input: input, Report: newReport(input.Groups), discovery: kube.NewDiscovery(input.Client)}
	var err error
	c.catalog, err = c.discovery.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	c.readPolicies(ctx)
	c.kyverno = c.readKyverno(ctx)
	c.roles = c.readRoles(ctx)
	exceptionNamespaces := []string{"*"}
	if c.kyverno != nil {
		exceptionNamespaces = c.compareInstallations(ctx)
	}
	if len(c.DecisionLogs) > 0 {
		c.compareRequests(ctx)
	}
	c.compareResults(ctx, exceptionNamespaces)
	order := []Level{Different, Unchecked, Note}
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return cmp.Compare(slices.Index(order, a.Level), slices.Index(order, b.Level)) })
	c.Go = c.Counts[Different]+c.Counts[Unchecked] == 0
	c.Next = c.nextCommands()
	return c.Report, ctx.Err()
}

func (c *check) moves(group string) bool { return slices.Contains(c.Input.Groups, group) }

// kyvernoStays is true of a move of only one group.
func (c *check) kyvernoStays() bool { return len(c.Input.Groups) < len(Groups()) }

// compareInstallations writes the values, and returns the namespaces whose exceptions Stile would honour.
func (c *check) compareInstallations(ctx context.Context) []string {
	values := tree{}
	c.carrySettings(values)
	carried := c.carryFlags(values)
	wanted, err := c.propose(values)
	if err == nil && c.roles != nil {
		c.carryRights(values, wanted)
		wanted, err = c.propose(values)
	}
	if err != nil {
		c.say(Different, ofInstallation, "Helm values", "Kyverno's configuration cannot be carried over: %v", err)
		return c.exceptionNamespaces()
	}
	actual := c.chooseTarget(ctx, wanted)
	if actual == nil {
		return c.exceptionNamespaces()
	}
	c.compareSettings(actual)
	c.compareFlags(carried, wanted, actual)
	if c.roles != nil {
		c.compareRights(actual)
	}
	namespaces := actual.workloads[0].flags.list("exception-namespace")
	c.compareExceptions(namespaces)
	c.say(Note, ofSettings, "namespace "+c.Release.Namespace, "no policy sees a request in Stile's own namespace")
	return namespaces
}
