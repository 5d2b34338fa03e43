//go:build !race

package replica

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/background/manager"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/serving/caller"
	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const testdata = "../../../../testdata/"

// language is a set of policies that the Pod passes, and where a cluster has them.
type language struct{ files, collection, route string }

func TestAnAllowedPodAllocatesNothingFromSocketToSocket(t *testing.T) {
	for name, l := range map[string]language{
		"classic": {testdata + "pss/*.yaml", "/apis/kyverno.io/v1/clusterpolicies", "/validate/fail/kyverno.io"},
		"CEL":     {testdata + "workloads/containers-cel.yaml", "/apis/policies.kyverno.io/v1beta1/validatingpolicies", "/validate/fail/policies.kyverno.io"},
	} {
		for mode, configure := range map[string]func(*testing.T, *server.Config, language) string{"files": fromFiles, "cluster": fromCluster} {
			for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
				t.Run(name+"/"+mode+"/"+tls.VersionName(version), func(t *testing.T) {
					pair, ca, err := certs.SelfSigned("")
					require.NoError(t, err)
					passed := new(passCounter)
					config := server.Config{
						Certificate: func() *tls.Certificate { return pair }, Observers: []server.Observer{metrics.New(), passed},
						MaxBodyBytes: server.DefaultMaxBodyBytes, MaxInFlightBytes: server.DefaultMaxInFlightBytes,
						MaxConnections: server.DefaultMaxConnections, Log: slog.New(slog.DiscardHandler),
					}
					tally.New().Observe(&config)
					path := configure(t, &config, l)
					send := connect(t, config, ca, version, path)

					// A review that the machine holds up for some milliseconds starts to watch its client, so a round may be repeated.
					const reviewsInRound, mostRounds = 50, 20
					sent, allocations := 1, 1.0
					for round := 0; allocations > 0 && round < mostRounds; round++ {
						allocations = testing.AllocsPerRun(1, func() {
							for range reviewsInRound {
								send()
								sent++
							}
						})
					}
					assert.Zero(t, allocations, "in %d reviews", reviewsInRound)
					assert.EqualValues(t, sent, passed.Load())
				})
			}
		}
	}
}

// passCounter counts the reviews that rules ran on, and allowed.
type passCounter struct{ atomic.Int64 }

func (*passCounter) Refused(int) {}

func (c *passCounter) Decided(d server.Decision) {
	if d.Outcome == server.Allowed && d.Result.Count(engine.StatusPass) > 0 {
		c.Add(1)
	}
}

func (l language) read(t *testing.T) (texts [][]byte) {
	files, err := filepath.Glob(l.files)
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		texts = append(texts, text)
	}
	return texts
}

func fromFiles(t *testing.T, config *server.Config, l language) (path string) {
	var all []*engine.Policy
	for _, text := range l.read(t) {
		policies, diagnostics := engine.Load("policy.yaml", text)
		require.NoError(t, diagnostics.Err())
		all = append(all, policies...)
	}
	book := server.Rulebook{Policies: engine.NewSet(all...)}
	config.Rulebook = func() server.Rulebook { return book }
	return "/validate"
}

// fromCluster runs only a replica's watches. Its periodic work would be counted too.
func fromCluster(t *testing.T, config *server.Config, l language) (path string) {
	stored := map[string][]string{kube.Secrets.Path("stile-system", ""): {fmt.Sprintf(
		`{"metadata": {"namespace": "stile-system", "name": "stile-path", "resourceVersion": "1", "annotations": {"stile-policy.io/format": "1"}}, "data": {"key": %q}}`,
		base64.StdEncoding.EncodeToString(make([]byte, 32)),
	)}}
	for _, text := range l.read(t) {
		policy, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		stored[l.collection] = append(stored[l.collection], string(policy))
	}
	loopback, err := caller.ParseAllowed([]string{"127.0.0.1"})
	require.NoError(t, err)
	r := New(t.Context(), Config{
		Client: kubetest.Connect(t, func(r *http.Request) (int, string) { return http.StatusOK, kubetest.List(stored[r.URL.Path]...) }),
		Target: registration.Target{Name: "stile", Namespace: "stile-system", Service: "stile"}, ConfigMap: "stile", Role: RoleAll,
		Files: asFiles(t, config.Certificate()), AllowedCallers: loopback, Metrics: metrics.New(), Log: config.Log,
		Background: manager.Options{WritesPerSecond: 50, Reports: manager.ReportAll, ScanInterval: time.Hour, Events: true},
	})
	var watches sync.WaitGroup
	t.Cleanup(watches.Wait)
	for _, watch := range []func(context.Context){r.settings.Run, r.policies.Run, r.paths.Watch} {
		watches.Go(func() { watch(t.Context()) })
	}
	require.Eventually(t, func() bool { return r.Rulebook().Policies != nil }, time.Minute, time.Millisecond)

	config.Rulebook, config.Cluster, config.CheckPolicy, config.CheckCaller = r.Rulebook, r.Serving(), r.CheckPolicy, r.CheckCaller
	config.Observers, config.Recorder = append(config.Observers, r.Observer()), r.Recorder()
	secret, _ := r.paths.Prefixes()
	require.NotEmpty(t, secret)
	return secret + l.route
}

func asFiles(t *testing.T, pair *tls.Certificate) *certs.Files {
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "tls.pem")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	files, err := certs.LoadFiles(file, file, "")
	require.NoError(t, err)
	return files
}

// connect starts a server, and checks its reply to one review. It returns a function that sends that review again.
func connect(t *testing.T, config server.Config, ca []byte, version uint16, path string) (send func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := server.New(config)
	go func() { assert.NoError(t, s.Serve(listener)) }()
	t.Cleanup(func() { assert.NoError(t, s.Shutdown(context.Background())) })
	trust := reviews.NewClient(ca).Transport.(*http.Transport).TLSClientConfig
	trust.MaxVersion = version
	conn, err := tls.Dial("tcp", listener.Addr().String(), trust)
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))

	pod, err := os.ReadFile(testdata + "workloads/pod.json")
	require.NoError(t, err)
	review := reviews.CreatePod("1", "shop", "web", pod)
	request := fmt.Appendf(nil, "POST %s?timeout=10s HTTP/1.1\r\nHost: stile\r\nUser-Agent: kube-apiserver-admission\r\nContent-Length: %d\r\n"+
		"Accept: application/json, */*\r\nContent-Type: application/json\r\nAccept-Encoding: gzip\r\n\r\n%s", path, len(review), review)
	_, err = conn.Write(request)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Contains(t, string(reply), `"allowed":true`)

	// The client's crypto/tls would allocate to read, so each later reply is taken from the socket as one record.
	const headerBytes = 5
	record := make([]byte, 1<<16)
	return func() {
		_, err := conn.Write(request)
		require.NoError(t, err)
		_, err = io.ReadFull(conn.NetConn(), record[:headerBytes])
		require.NoError(t, err)
		n, err := io.ReadFull(conn.NetConn(), record[:binary.BigEndian.Uint16(record[headerBytes-2:])])
		require.NoError(t, err)
		require.True(t, n > len(reply), "the head and the body share a record")
	}
}
