package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
)

// fixtures are the objects that the tests take for granted.
//
//go:embed fixtures.yaml
var fixtures string

// grants are for the tests under cluster/.
//
//go:embed grants.yaml
var grants string

// controllers are those that some test needs.
const controllers = "namespace,serviceaccount,serviceaccount-token,clusterrole-aggregation,csrsigning,deployment,replicaset"

// cluster is a control plane with Stile in it, under Kyverno's names. It runs one test at a time.
type cluster struct {
	dir   string
	plane *controlplane.ControlPlane
	stile *exec.Cmd
	// clean has the state in which a test starts, for each of the corpus's two folders.
	clean map[string]*snapshot
}

func startCluster(ctx context.Context, dir, stile string) (*cluster, error) {
	plane, err := controlplane.Start(".", dir, "CONTROLLERS="+controllers, "SERVICE_ACCOUNTS=1", "GOGC=300",
		"ETCD_FLAGS=--unsafe-no-fsync", "APISERVER_FLAGS=--enable-priority-and-fairness=false --profiling=false")
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: dir, plane: plane}
	if err := c.install(ctx, stile); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, c.stileLog(0)), c.stop())
	}
	return c, nil
}

func (c *cluster) install(ctx context.Context, stile string) error {
	if err := run(exec.CommandContext(ctx, "tools/scripts/install", c.dir, stile, "kyverno", "kyverno",
		"--service-account", "kyverno-admission-controller")); err != nil {
		return err
	}
	if err := c.writeKubeconfig(); err != nil {
		return err
	}
	// No Pod runs here. After ten minutes its controller would mark the Deployment as stuck, again after each restore.
	noDeadline := fmt.Sprintf(`{"spec": {"progressDeadlineSeconds": %d}}`, math.MaxInt32)
	patch := c.command(ctx, "kubectl", "patch", "--kubeconfig", filepath.Join(c.dir, "kubeconfig"), "--namespace", "kyverno", "deployment/kyverno", "--patch", noDeadline)
	if err := run(patch); err != nil {
		return err
	}
	if err := c.apply(ctx, fixtures); err != nil {
		return err
	}
	if err := c.startStile(stile); err != nil {
		return err
	}
	if err := c.awaitWebhook(ctx); err != nil {
		return err
	}
	etcd, err := os.ReadFile(filepath.Join(c.dir, "etcd.url"))
	if c.clean = map[string]*snapshot{}; err == nil {
		c.clean["library"], err = takeSnapshot(ctx, string(etcd))
	}
	if err == nil {
		err = c.apply(ctx, grants)
	}
	if err == nil {
		time.Sleep(time.Second) // for the roles to be aggregated
		c.clean["cluster"], err = takeSnapshot(ctx, string(etcd))
	}
	return err
}

func (c *cluster) apply(ctx context.Context, objects string) error {
	apply := c.command(ctx, "kubectl", "apply", "--kubeconfig", filepath.Join(c.dir, "kubeconfig"), "--server-side", "--filename", "-")
	apply.Stdin = strings.NewReader(objects)
	return run(apply)
}

func (c *cluster) startStile(stile string) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(c.dir, "stile.log"))
	if err := errors.Join(err, free.Close()); err != nil {
		return err
	}
	serve := exec.Command(stile, "serve", "--kubeconfig", filepath.Join(c.dir, "stile.kubeconfig"), "--url", "https://"+free.Addr().String(),
		"--namespace", "kyverno", "--name", "kyverno", "--exception-namespace", "*", "--report-min-age", "1s",
		"--cleanup-as", "system:serviceaccount:kyverno:kyverno-cleanup-controller")
	serve.Stderr = log
	if err = serve.Start(); err == nil {
		c.stile = serve
	}
	return errors.Join(err, log.Close())
}

// awaitWebhook returns once Stile refuses an invalid policy.
func (c *cluster) awaitWebhook(ctx context.Context) (err error) {
	const invalid = `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "probe"}, "spec": {"rules": [{"name": "empty"}]}}`
	for end := time.Now().Add(time.Minute); time.Now().Before(end) && ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		create := c.command(ctx, "kubectl", "create", "--dry-run=server", "--validate=false", "--filename", "-")
		create.Stdin = strings.NewReader(invalid)
		if err = run(create); err != nil && strings.Contains(err.Error(), "denied the request") {
			return nil
		}
	}
	return errors.Join(errors.New("stile serve did not come to refuse an invalid policy"), err)
}

// writeKubeconfig embeds the CA, because the tests' scripts read it from there.
func (c *cluster) writeKubeconfig() error {
	return os.WriteFile(filepath.Join(c.dir, "test.kubeconfig"), fmt.Appendf(nil, `
current-context: local
clusters: [{name: local, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
`, c.plane.URL, base64.StdEncoding.EncodeToString(c.plane.CA), c.plane.Token+"-kubeadm"), 0o600)
}

// command runs a program as the cluster's administrator.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+filepath.Join(c.dir, "test.kubeconfig"),
		"KUBECACHEDIR="+filepath.Join(c.dir, "cache"), "TMPDIR="+c.dir, "GOGC=400",
		"PATH="+filepath.Dir(c.dir)+string(filepath.ListSeparator)+os.Getenv("PATH")) // The folder has stile, also as "kyverno".
	cmd.WaitDelay = time.Second
	return cmd
}

func (c *cluster) installCRDs(ctx context.Context, files []string) error {
	list := "--filename=" + strings.Join(files, ",")
	if err := run(c.command(ctx, "kubectl", "create", "--validate=false", list)); err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		// kubectl gives up on a CRD that has no conditions yet.
		err := run(c.command(ctx, "kubectl", "wait", "--for=condition=Established", list))
		if err == nil || attempt == 30 || !strings.Contains(err.Error(), "accessor error") {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// reset undoes the last test, for the next.
func (c *cluster) reset(ctx context.Context, next string) error {
	folder, _, _ := strings.Cut(next, "/")
	if strings.Contains(next, "/apicalls") {
		folder = "library" // These ask what the webhook's account may do, which the grants would widen.
	}
	return errors.Join(c.clean[folder].restore(ctx), c.writeKubeconfig(), os.RemoveAll(filepath.Join(c.dir, "cache")))
}

// stileLog returns Stile's log from an offset on.
func (c *cluster) stileLog(offset int) []byte {
	log, _ := os.ReadFile(filepath.Join(c.dir, "stile.log")) // There is none if Stile did not start.
	return log[min(offset, len(log)):]
}

func (c *cluster) stop() error {
	if c.stile != nil {
		_ = c.stile.Process.Kill() // It may have ended already.
		_ = c.stile.Wait()
	}
	return c.plane.Stop()
}

// run gives a command's output as part of its error.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(output))
	}
	return nil
}
