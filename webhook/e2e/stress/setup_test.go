//go:build e2e && linux

package stress

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/launch"
)

const (
	root = "../../.."
	mib  = 1 << 20
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "stile-stress")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if binary, err = launch.Build(dir); err != nil {
		panic(err)
	}
	m.Run()
}

func numberIn(t *testing.T, text []byte, pattern string) int {
	t.Helper()
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	require.NotNil(t, found, pattern)
	number, err := strconv.Atoi(string(found[1]))
	require.NoError(t, err)
	return number
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

// write replaces a file in one step.
func write(t *testing.T, path string, text []byte) {
	draft := filepath.Join(filepath.Dir(path), ".draft")
	assert.NoError(t, os.WriteFile(draft, text, 0o600))
	assert.NoError(t, os.Rename(draft, path))
}

func chartLimit(t *testing.T) int {
	return numberIn(t, read(t, root+"/webhook/chart/stile/values.yaml"), `\nresources:\n.*\n  limits: \{memory: (\d+)Mi`) * mib
}

type lockedLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

func (l *lockedLog) bytes() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Clone(l.text)
}

// stile is a running server.
type stile struct {
	*launch.Server
	t       *testing.T
	metrics string
}

// serve starts Stile with the Go memory limit that it gives itself in the chart's container.
func serve(t *testing.T, policies ...string) stile {
	t.Setenv("GOMEMLIMIT", strconv.Itoa(chartLimit(t)-96<<20)) // As Stile sets it in a container of that size.
	log := new(lockedLog)
	server, err := launch.Serve(binary, t.TempDir(), log,
		append([]string{"--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--pprof", "--policies"}, policies...)...)
	require.NoError(t, err, "%s", log.bytes())
	t.Cleanup(func() {
		server.Client.CloseIdleConnections()
		assert.NoError(t, server.Stop())
		assert.NotContains(t, string(log.bytes()), "panic")
	})
	return stile{server, t, fmt.Sprintf("http://127.0.0.1:%d", numberIn(t, log.bytes(), `"serving metrics" address=127.0.0.1:(\d+)`))}
}

func (s stile) profile(name string) []byte {
	reply, err := http.Get(s.metrics + "/debug/pprof/" + name)
	require.NoError(s.t, err)
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return text
}

// liveHeap is the least of several readings, since the server polls its files meanwhile.
func (s stile) liveHeap() int {
	least := 1 << 40
	for range 5 {
		least = min(least, numberIn(s.t, s.profile("heap?gc=1&debug=1"), `# HeapAlloc = (\d+)`))
	}
	return least
}

func (s stile) goroutines() int { return numberIn(s.t, s.profile("goroutine?debug=1"), `total (\d+)`) }

// requireInsideTheChartsLimit reads the peak of resident memory, for which a container is killed.
func (s stile) requireInsideTheChartsLimit() {
	peak := numberIn(s.t, read(s.t, fmt.Sprintf("/proc/%d/status", s.Process.Pid)), `VmHWM:\s+(\d+) kB`) << 10
	s.t.Logf("peak memory: %d of %d MiB", peak/mib, chartLimit(s.t)/mib)
	require.Less(s.t, peak, chartLimit(s.t))
}

// tenantPolicies writes a folder with 3,500 tenants' policies, as a large cluster has them.
func tenantPolicies(t *testing.T) string {
	dir, policy := t.TempDir(), read(t, root+"/testdata/workloads/tenant-policy.yaml")
	for i := range 3500 {
		name := fmt.Sprint("tenant-", i)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".yaml"), bytes.ReplaceAll(policy, []byte("tenant-0"), []byte(name)), 0o600))
	}
	return dir
}

// review wraps an object for its creation.
func review(uid, namespace, group, kind, object string) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":%q,"operation":"CREATE",`+
		`"kind":{"group":%q,"version":"v1","kind":%q},"resource":{"group":%[2]q,"version":"v1","resource":"%[4]ss"},`+
		`"namespace":%q,"name":%[1]q,"userInfo":{"username":"developer"},"object":%[6]s}}`,
		uid, group, kind, strings.ToLower(kind), namespace, object)
}

func pod(name, labels string, privileged bool) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"labels":{%s}},"spec":{"containers":[{"name":"web","image":"web:1",`+
		`"securityContext":{"privileged":%t,"allowPrivilegeEscalation":%[3]t,"runAsNonRoot":true,"capabilities":{"drop":["ALL"]},`+
		`"seccompProfile":{"type":"RuntimeDefault"}}}]}}`, name, labels, privileged)
}
