package commands

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/background/manager"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/cluster/replica"
	"github.com/stile-policy/stile/webhook/internal/cluster/share"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/caller"
	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// serveClusterOptions are the flags that mean nothing with --policies.
type serveClusterOptions struct {
	flags          *pflag.FlagSet
	connection     connectionFlags
	installation   installationFlags
	config         replica.Config
	tlsCA          string
	allowedCallers []string
	policyGroups   []string
	pullSecrets    []string
	readSecretsAs  string
}

func (o *serveClusterOptions) register(cmd *cobra.Command) {
	flags, config := pflag.NewFlagSet("cluster", pflag.ContinueOnError), &o.config
	o.connection.register(flags)
	o.installation.register(flags)
	flags.StringVar(&config.Target.URL, "url", "", "register this https `URL`, for running outside the cluster")
	flags.StringVar(&config.Target.Service, "service", "", "the `NAME` of the Service to register (default: --name)")
	flags.IntVar(&config.Target.ServicePort, "service-port", 443, "the Service's `PORT`")
	flags.StringVar(&config.ConfigMap, "config-map", "", "the `NAME` of the ConfigMap with the settings (default: --name)")
	flags.StringVar(&config.Secret, "tls-secret", "", "the `NAME` of the Secret for Stile's own certificate (default: --name, with -tls)")
	flags.StringVar(&o.tlsCA, "tls-ca", "", "a PEM `FILE` with the CA of --tls-cert, for the API server to trust")
	flags.DurationVar(&config.CertificateOverlap, "certificate-overlap", time.Minute, "the pause between the steps of a rotation")
	flags.StringSliceVar(&o.allowedCallers, "allow-caller", nil, "also answer this `SOURCE`: an address, a range, or namespace/NAME for its Pods")
	flags.StringSliceVar((*[]string)(&config.ExceptionNamespaces), "exception-namespace", nil, "a `NAMESPACE` that may hold PolicyExceptions, or * for all")
	flags.StringSliceVar(&o.policyGroups, "policy-groups", []string{policygroup.Classic, policygroup.CEL}, "the API `GROUPS` whose policies to serve; the other is left to Kyverno")
	flags.StringVar(&config.ServiceTokenFile, "service-token-file", "", "a `FILE` with the bearer token for policies' service calls")
	flags.StringSliceVar(&o.pullSecrets, "image-pull-secret", nil, "a `SECRET` with credentials for registries: NAME in --namespace, or NAMESPACE/NAME")
	flags.StringVar(&o.readSecretsAs, "read-secrets-as", "", "the `USER` to impersonate for the Secrets that images need, so that no policy's API call has that right")
	flags.StringVar(&config.OwnerClusterRole, "owner-cluster-role", "", "the `NAME` of a ClusterRole whose deletion takes the webhooks with it")
	flags.StringVar((*string)(&config.Role), "role", string(replica.RoleAll), "the `WORK` to take: all, or webhook and background in separate Deployments")
	flags.Int64Var(&config.Shares.Policy, "max-policy-bytes", share.Defaults.Policy, "the memory that one namespaced policy may keep")
	flags.Int64Var(&config.Shares.Namespace, "max-namespace-policy-bytes", share.Defaults.Namespace, "the memory that one namespace's policies may keep")
	flags.Int64Var(&config.Shares.All, "max-tenant-policy-bytes", share.Defaults.All, "the memory that all namespaced policies may keep")
	work := &config.Background
	flags.IntVar(&work.WritesPerSecond, "write-budget", 50, "the `WRITES` a second that generation, cleanup, reports and Events share")
	flags.StringVar((*string)(&work.Reports), "reports", string(manager.ReportAll), "the `RESULTS` that policy reports keep: all, failures or none")
	flags.StringVar((*string)(&work.ReportAPI), "report-api", string(policyreport.Auto), "the `API` of policy reports: wgpolicyk8s.io, openreports.io, or auto for the one in use")
	flags.DurationVar(&work.ReportMinAge, "report-min-age", 10*time.Second, "how long an object must live to get a report")
	flags.DurationVar(&work.ScanInterval, "scan-interval", time.Hour, "how often to check everything, beside following changes")
	flags.BoolVar(&work.Events, "events", true, "write Events for violations and for failed background work")
	flags.StringVar(&work.CleanupAs, "cleanup-as", "", "the `USER` to impersonate for cleanup, so that its rights can be narrower")
	o.flags = flags
	cmd.Flags().AddFlagSet(flags)
}

// checkMode refuses a flag of the one mode in the other.
func (o *serveOptions) checkMode(cmd *cobra.Command) (err error) {
	c := &o.cluster
	if o.policies != nil {
		c.flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s is for serving a cluster's policies, so it cannot go with --policies", flag.Name)
			}
		})
		return err
	}
	if err := c.checkBackground(); err != nil {
		return err
	}
	if c.config.Groups, err = policygroup.Parse(c.policyGroups); err != nil {
		return fmt.Errorf("--policy-groups: %w", err)
	}
	if c.config.AllowedCallers, err = caller.ParseAllowed(c.allowedCallers); err != nil {
		return fmt.Errorf("--allow-caller: %w", err)
	}
	if o.images.pullSecrets, err = parseSecretNames(c.pullSecrets); err != nil {
		return fmt.Errorf("--image-pull-secret: %w", err)
	}
	switch port := c.config.Target.ServicePort; {
	case c.allowedCallers != nil && o.clients.CAFile != "":
		return errors.New("--allow-caller cannot go with --client-ca, which goes by certificates in place of addresses")
	case min(c.config.Shares.Policy, c.config.Shares.Namespace, c.config.Shares.All) <= 0:
		return errors.New("--max-policy-bytes, --max-namespace-policy-bytes and --max-tenant-policy-bytes must be positive")
	case o.writeCA != "":
		return errors.New("--write-ca goes with --policies: in a cluster, the CA is in Stile's Secret")
	case c.tlsCA != "" && o.tlsCert == "":
		return errors.New("--tls-ca goes with --tls-cert")
	case port < 1 || port > 65535:
		return errors.New("--service-port must be from 1 to 65535")
	case c.config.CertificateOverlap <= 0:
		return errors.New("--certificate-overlap must be positive")
	case c.config.Target.URL == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" && c.connection.kubeconfig == "":
		return errors.New("outside a Pod, serve needs --policies PATH, or --url to register with a cluster")
	case c.config.Target.URL == "":
		return c.installation.check()
	}
	address, err := url.Parse(c.config.Target.URL)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" || address.User != nil || address.RawQuery+address.Fragment != "" {
		return errors.New("--url must be like https://HOST:PORT, with no user, query or fragment")
	}
	if !cmd.Flags().Changed("listen") && address.Port() != "" {
		o.listen = ":" + address.Port()
		if net.ParseIP(address.Hostname()).IsLoopback() {
			o.listen = address.Host
		}
	}
	return c.installation.check()
}

func (o *serveClusterOptions) checkBackground() error {
	const mostWrites = 10_000
	switch work := o.config.Background; {
	case !slices.Contains([]replica.Role{replica.RoleAll, replica.RoleWebhook, replica.RoleBackground}, o.config.Role):
		return errors.New("--role must be all, webhook or background")
	case !slices.Contains([]manager.Reports{manager.ReportAll, manager.ReportFailures, manager.ReportNone}, work.Reports):
		return errors.New("--reports must be all, failures or none")
	case !slices.Contains([]policyreport.API{policyreport.Auto, policyreport.WGPolicy, policyreport.OpenReports}, work.ReportAPI):
		return errors.New("--report-api must be auto, wgpolicyk8s.io or openreports.io")
	case work.WritesPerSecond < 1 || work.WritesPerSecond > mostWrites:
		return fmt.Errorf("--write-budget must be from 1 to %d", mostWrites)
	case work.ReportMinAge < 0:
		return errors.New("--report-min-age must not be negative")
	case work.ScanInterval < time.Second:
		return errors.New("--scan-interval must be at least 1s")
	}
	return nil
}

// openCluster is [serveOptions.openFiles] for the policies that a cluster stores.
func (o *serveOptions) openCluster(ctx context.Context, serving *server.Config, address net.Addr, counts *metrics.Metrics, log *slog.Logger) (func(context.Context), error) {
	config, name := o.cluster.config, o.cluster.installation.name
	config.Target.Name, config.Target.Namespace = name, o.cluster.installation.namespace
	config.Target.Service, config.ConfigMap, config.Secret = cmp.Or(config.Target.Service, name), cmp.Or(config.ConfigMap, name), cmp.Or(config.Secret, name+"-tls")
	config.Shadow, config.FailsOpen = o.shadow, o.failsOpen
	config.Metrics, config.Log = counts, log
	// No other live process has this host and port, and a restarted one takes its Lease back at once.
	hostname, err := os.Hostname()
	if config.Identity = hostname + "_" + address.String(); err != nil {
		return nil, err
	}
	if config.Client, err = o.cluster.connection.connect(); err != nil {
		return nil, err
	}
	if o.tlsCert != "" {
		if config.Files, err = certs.LoadFiles(o.tlsCert, o.tlsKey, o.cluster.tlsCA); err != nil {
			return nil, err
		}
		if config.Files.CABundle() == nil {
			log.Warn("the CA of --tls-cert is not known: give --tls-ca, unless something else injects the webhooks' caBundle")
		}
	}
	// Probes need some certificate before the shared one is there.
	interim, _, err := certs.SelfSigned("")
	verifying := o.images.hostConfig(counts, log)
	verifying.Namespace, verifying.PullSecrets, verifying.Secrets = config.Target.Namespace, o.images.pullSecrets, o.cluster.secretReader(config.Client, counts)
	config.Images = host.New(verifying)
	self := replica.New(ctx, config)
	serving.Rulebook, serving.Cluster = self.Rulebook, self.Serving()
	serving.CheckPolicy, serving.CheckCaller = self.CheckPolicy, self.CheckCaller
	serving.Certificate = func() *tls.Certificate { return cmp.Or(self.Certificate(), interim) }
	if observer := self.Observer(); observer != nil {
		serving.Observers, serving.Recorder = append(serving.Observers, observer), self.Recorder()
	}
	return func(ctx context.Context) {
		defer config.Images.Close()
		self.Run(ctx)
	}, err
}

// secretReader has a rate of its own, since requests choose how many Secrets are read.
func (o *serveClusterOptions) secretReader(client *kube.Client, counts *metrics.Metrics) host.SecretReader {
	client = client.WithRate(200, 200)
	client.OnCall = counts.CalledAPIServer
	return host.ClusterSecrets(client.As(o.readSecretsAs))
}
