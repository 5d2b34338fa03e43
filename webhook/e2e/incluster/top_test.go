//go:build e2e

package incluster

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/tally/usage"
)

var topSecret = kube.Secrets.Path("stile-system", "stile-top")

// reader logs in with a certificate, and so has no token.
type reader struct {
	c          cluster
	kubeconfig string
}

func (c cluster) newReader() reader {
	in := func(name string) string { return filepath.Join(c.dir, name) }
	output, err := exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=reader",
		"-CA", in("client-ca.crt"), "-CAkey", in("client-ca.key"), "-keyout", in("reader.key"), "-out", in("reader.crt")).CombinedOutput()
	require.NoError(c.t, err, string(output))
	return reader{c, tempFile(c.t, fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "u", "user": {"client-certificate": %q, "client-key": %q}}]}`, c.plane.URL, in("certs/apiserver.crt"), in("reader.crt"), in("reader.key")))}
}

func (r reader) command(args ...string) *exec.Cmd {
	return exec.Command(binary, append([]string{"top", "--kubeconfig", r.kubeconfig}, args...)...)
}

// top gives the output, then the exit status.
func (r reader) top(args ...string) string {
	command := r.command(args...)
	output, _ := command.CombinedOutput()
	return fmt.Sprintf("%sexit %d", output, command.ProcessState.ExitCode())
}

func (r reader) report(args ...string) (report usage.Report) {
	output := r.top(append(args, "-o", "json")...)
	require.NoError(r.c.t, json.NewDecoder(strings.NewReader(output)).Decode(&report), output)
	return report
}

// plantPolicies stores 100, of which one is slow, one matches nothing, one audits, and one only scans.
func (c cluster) plantPolicies() {
	for i := range 96 {
		c.mustApply(policy(fmt.Sprint("plain-", i), "", forKind("ConfigMap")+`validate: {pattern: {metadata: {name: "?*"}}}`))
	}
	c.mustApply(policy("slow", "", forKind("ConfigMap")+`validate: {foreach: [{list: "split('`+strings.Repeat("a,", 500)+`', ',')",
		deny: {conditions: {any: [{key: "{{ to_upper(join('-', [element, request.object.metadata.name])) }}", operator: Equals, value: x}]}}}]}`))
	c.mustApply(policy("dead", "", forKind("PodTemplate")+noBadNames))
	c.mustApply(strings.Replace(policy("audits", "", forKind("ConfigMap")+noBadNames), "Enforce", "Audit", 1))
	c.mustApply(strings.Replace(policy("scans", "admission: false,", forKind("PodTemplate")+noBadNames), "background: false", "background: true", 1))
	c.mustApply(`{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: over, namespace: shop, labels: {cleanup.kyverno.io/ttl: "2020-01-01"}},
		spec: {exceptions: [{policyName: audits, ruleNames: [r]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}`)
}

func TestTop(t *testing.T) {
	t.Parallel()
	toPods := newTunnel(t)
	c := newCluster(t, "APISERVER_FLAGS="+toPods.apiServerFlag())
	c.plantPolicies()
	s := c.newService()
	a, b := s.start("--exception-namespace", "shop"), s.start("--exception-namespace", "shop")
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.awaitIn(topSecret, usage.AccessKey)
	s.prefix = c.registeredPrefix()
	for range 100 {
		require.Empty(t, a.judge("fail", "good"))
	}
	for range 70 {
		require.Empty(t, b.judge("fail", "bad"))
	}
	require.Empty(t, a.judge("fail", "bad"))

	user := c.newReader()
	assert.Regexp(t, `(?s)you lack a right: get on secrets named stile-top, in the namespace stile-system.*exit 1$`, user.top())
	status, answer := caller{address: "127.0.0.1"}.call(a, http.MethodPost, usage.Route, "{}")
	assert.Equal(t, http.StatusForbidden, status, string(answer))
	c.mustApply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: readers, namespace: stile-system},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stile-top}, subjects: [{kind: User, name: reader}]}`)
	c.await("exit 0", func() string { return user.top() })

	c.run("the slow and the dead policy", func(_ cluster, t *testing.T) {
		text := user.top("--limit", "5")
		t.Log(text)
		assert.Regexp(t, `STATE\nslow +ClusterPolicy +[\d.]+% +171 `, text)
		assert.Regexp(t, `NEVER MATCHED +KIND +FOR\ndead +ClusterPolicy +\d+[sm]\n\n`, text)
		assert.Regexp(t, `shop/over +audits +ENDED`, text)
		report := user.report("audits")
		assert.Len(t, report.Replicas, 2)
		assert.Equal(t, 100, report.Total)
		audits := report.Policies[0]
		assert.Equal(t, []uint64{171, 71, 0, 71}, []uint64{audits.Matches, audits.Failures, audits.Errors, audits.WouldDeny})
	})
	c.run("the right gives nothing else", func(c cluster, t *testing.T) {
		client, err := kube.Connect(user.kubeconfig, "")
		require.NoError(t, err)
		for _, path := range []string{pathSecret, tlsSecret, kube.Secrets.Path("stile-system", ""), ofPolicies} {
			assert.True(t, kube.IsUnauthorized(client.Get(t.Context(), path, new(any))), path)
		}
	})
	c.run("watch", func(_ cluster, t *testing.T) {
		command := user.command("audits", "--watch", "--interval", "1s", "-o", "json")
		stdout, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		defer func() { _, _ = command.Process.Kill(), command.Wait() }()
		views := bufio.NewScanner(stdout)
		require.True(t, views.Scan())
		assert.Contains(t, views.Text(), `"matches":171`)
		require.Empty(t, b.judge("fail", "good"))
		c.await(`"matches":172`, func() string {
			require.True(t, views.Scan())
			return views.Text()
		})
	})
	c.run("through the API server's proxy", func(c cluster, t *testing.T) {
		toPods.leadTo(b)
		defer c.readThroughTheService()()
		c.await("exit 0", func() string { return user.top() })
		assert.Len(t, user.report().Replicas, 2)
	})
	c.run("a replica that does not answer", func(_ cluster, t *testing.T) {
		b.stop(os.Kill)
		text := user.top()
		assert.Regexp(t, `(?s)Replica \S+_`+b.address+` is MISSING.*exit 2$`, text)
		assert.NotContains(t, text, "NEVER MATCHED")
	})
}

// readThroughTheService puts a Pod behind the chart's Service, and has the readers' Secret name that, as it does without --url.
func (c cluster) readThroughTheService() (restore func()) {
	c.podAt(podBehindTunnel, "stile-system", "stile")
	const target = `targetRef: {kind: Pod, namespace: stile-system, name: stile}`
	c.lend(`{apiVersion: v1, kind: Endpoints, metadata: {name: stile, namespace: stile-system},
		subsets: [{addresses: [{ip: ` + podBehindTunnel + `, ` + target + `}], ports: [{name: https, port: 9443}]}]}`)
	c.lend(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: stile, namespace: stile-system, labels: {kubernetes.io/service-name: stile}},
		addressType: IPv4, ports: [{name: https, port: 9443}], endpoints: [{addresses: [` + podBehindTunnel + `], conditions: {ready: true}, ` + target + `}]}`)
	var secret struct{ Data map[string][]byte }
	var access usage.Access
	require.NoError(c.t, c.client.Get(background, topSecret, &secret))
	require.NoError(c.t, json.Unmarshal(secret.Data[usage.AccessKey], &access))
	write := func(access usage.Access) {
		text, _ := json.Marshal(access)
		c.patch(topSecret, fmt.Sprintf(`{"stringData": {%q: %q}}`, usage.AccessKey, text))
	}
	write(usage.Access{Pass: access.Pass, Service: "https:stile:443"})
	return func() { write(access) }
}
