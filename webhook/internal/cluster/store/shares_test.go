package store

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/share"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// greedy is a Policy that passes every Pod, and keeps about 56 KB for each repeat. A lower number is older.
func greedy(namespace string, number, repeats int) []byte {
	return fmt.Appendf(nil, `{"apiVersion": "kyverno.io/v1", "kind": "Policy",
		"metadata": {"namespace": %q, "name": "p%d", "uid": "u%[2]d", "generation": 1, "creationTimestamp": %[3]q},
		"spec": {"validationFailureAction": "Enforce", "rules": [{"name": "r", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
		"validate": {"cel": {"expressions": [{"expression": "!object.kind.matches('%[2]d%[4]s')"}]}}}]}}`,
		namespace, number, time.Unix(int64(number), 0).UTC().Format(time.RFC3339), strings.Repeat("[a-z]{1000}", repeats))
}

func put(t *testing.T, s *Store, source *Source, object []byte) {
	var decoded kube.Object
	require.NoError(t, json.Unmarshal(object, &decoded))
	s.upsert(source, &decoded.Meta, object)
}

// storeOver is a store whose API server has some policies.
func storeOver(t *testing.T, limits share.Limits, objects [][]byte) *Store {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isAsked := func(object []byte) bool {
			return strings.Contains(string(object), `"name": "`+filepath.Base(r.URL.Path)+`"`)
		}
		_, _ = w.Write(objects[slices.IndexFunc(objects, isAsked)])
	}))
	t.Cleanup(server.Close)
	s := newStore(clientOf(t, server))
	s.config.Shares, s.ledger = limits, share.NewLedger(limits)
	clear(s.unsynced)
	return s
}

func running(s *Store) (names []string) {
	for id, record := range s.records {
		if record.Problem == nil {
			names = append(names, id.String())
		}
	}
	slices.Sort(names)
	return names
}

func podIn(t *testing.T, s *Store, namespace string) *engine.Result {
	request, err := engine.NewRequest(engine.Attributes{Object: fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": %q}}`, namespace)})
	require.NoError(t, err)
	result := new(engine.Result)
	s.Current().All.Apply(t.Context(), request, engine.Options{}, result)
	return result
}

func TestTheOldestPoliciesRunInWhateverOrderTheyCome(t *testing.T) {
	limits := share.Limits{Policy: 300 << 10, Namespace: 500 << 10, All: 750 << 10}
	objects := [][]byte{greedy("a", 1, 3), greedy("a", 2, 10), greedy("a", 3, 4), greedy("a", 4, 4), greedy("b", 5, 4), greedy("c", 6, 4), greedy("d", 7, 0)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		s := storeOver(t, limits, objects)
		for _, i := range random.Perm(len(objects)) {
			put(t, s, &Policies, objects[i])
			assert.LessOrEqual(t, int64(s.TenantBytes()), limits.All)
		}
		require.NoError(t, s.rebalance(t.Context()))
		require.Equal(t, []string{"a/p1", "a/p3", "b/p5", "d/p7"}, running(s))
		assert.True(t, podIn(t, s, "b").Allowed())
		assert.False(t, podIn(t, s, "c").Allowed())
		assert.Regexp(t, `this policy keeps 2\d\d KiB, and the policies of all namespaces may keep 750 KiB`, podIn(t, s, "c").Message())

		s.remove(Policies.id(kube.Key{Namespace: "b", Name: "p5"}))
		require.NoError(t, s.rebalance(t.Context()))
		assert.Equal(t, []string{"a/p1", "a/p3", "c/p6", "d/p7"}, running(s))
		assert.True(t, podIn(t, s, "c").Allowed())
	}
}

func TestAWriteIsRefusedWithTheFigures(t *testing.T) {
	s := storeOver(t, share.Limits{Policy: 300 << 10, Namespace: 600 << 10, All: 10 << 20}, nil)
	check := func(object []byte) error { return s.CheckShare(policycheck.Compile(object).Policy) }
	for _, object := range [][]byte{greedy("a", 1, 4), greedy("a", 2, 4), greedy("a", 3, 20)} {
		put(t, s, &Policies, object)
	}
	held := s.TenantBytes()
	assert.Regexp(t, `keeps 2\d\d KiB, and the policies of one namespace may keep 600 KiB. The other policies of its namespace keep [45]\d\d KiB.*--max-namespace-policy-bytes`, check(greedy("a", 4, 4)))
	assert.ErrorContains(t, check(greedy("b", 4, 10)), "one policy may keep 300 KiB")
	assert.NoError(t, check(greedy("b", 4, 4)))
	assert.NoError(t, check(greedy("a", 2, 4)), "an edit takes the place of the last version")
	assert.NoError(t, check(greedy("a", 3, 19)), "one that is over may shrink")
	assert.Error(t, check(greedy("a", 3, 21)))
	assert.NoError(t, check([]byte(strings.Replace(string(greedy("", 5, 20)), `"Policy"`, `"ClusterPolicy"`, 1))))
	assert.Equal(t, held, s.TenantBytes())
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLargeNamespacesLeaveRoomForSmallOnes(t *testing.T) {
	limits := share.Limits{Policy: 4 << 20, Namespace: 20 << 20, All: 20 << 20}
	s := storeOver(t, limits, nil)
	before := liveHeap()
	for i := range 100 {
		put(t, s, &Policies, greedy(fmt.Sprint("large-", i%2), i, 15))
	}
	assert.Less(t, int64(liveHeap()-before), limits.All)
	put(t, s, &Policies, greedy("small", 100, 15))
	assert.Contains(t, running(s), "small/p100")
}

func TestOldVersionsHaveAShareToo(t *testing.T) {
	limits := share.Limits{Policy: 1 << 20, Namespace: 10 << 20, All: 20 << 20}
	s := storeOver(t, limits, nil)
	for i := range 10 {
		put(t, s, &Policies, greedy("a", i, 10))
		put(t, s, &Policies, []byte(strings.NewReplacer(`"generation": 1`, `"generation": 2`, `"spec": {`, `"spec": {"failurePolicy": "Ignore", `).Replace(string(greedy("a", i, 10)))))
	}
	kept := 0
	for _, versions := range s.moves {
		kept += versions[0].policy.Size()
	}
	assert.Len(t, s.moves, 10)
	assert.Less(t, int64(kept), limits.All/10)
}

func TestTheIncidentsFitTheDefaults(t *testing.T) {
	for _, c := range []struct {
		file              string
		source            *Source
		count, namespaces int
	}{
		{"tenant-policy.yaml", &Policies, 7000, 3500}, // While they are renamed.
		{"tenant-policy.yaml", &Policies, 4000, 1},
		{"tenant-policy-cel.yaml", &Source{"NamespacedValidatingPolicy", kube.Resource{Group: CELGroup}}, 3500, 3500},
	} {
		text, err := os.ReadFile("../../../../testdata/workloads/" + c.file)
		require.NoError(t, err)
		text, err = yaml.YAMLToJSON(text)
		require.NoError(t, err)
		s := newStore(nil)
		before := liveHeap()
		for i := range c.count {
			own := strings.NewReplacer("54005", fmt.Sprint(54005+i), "tenant-0", fmt.Sprint("tenant-", i%c.namespaces), `"tenant-pod-policy"`, fmt.Sprintf(`"p%d"`, i))
			put(t, s, c.source, []byte(own.Replace(string(text))))
		}
		heap := liveHeap() - before
		t.Logf("%d of %s: charged %d KiB, heap %d KiB", c.count, c.file, s.TenantBytes()>>10, heap>>10)
		assert.Zero(t, s.Broken(), c.file)
		assert.Less(t, heap, s.TenantBytes(), c.file)
	}
}

func TestManyPoliciesWithNoRoomKeepLittle(t *testing.T) {
	const exact, count = 32, 1000
	for _, kinds := range []int{1, 7} {
		s := storeOver(t, share.Limits{Policy: 1, Namespace: 1, All: 1}, nil)
		// bytesOfEach stores policies that each have kinds of their own.
		bytesOfEach := func(from, to int) int {
			before := liveHeap()
			for i := from; i < to; i++ {
				listed := `"Pod"`
				for k := range kinds {
					listed += fmt.Sprintf(`, "K%dx%d"`, i, k)
				}
				put(t, s, &Policies, []byte(strings.Replace(string(greedy("a", i, 0)), `"Pod"`, listed, 1)))
			}
			return (liveHeap() - before) / (to - from)
		}
		put(t, s, &Policies, greedy("a", 0, 0))
		first, rest := bytesOfEach(1, exact), bytesOfEach(exact, count)
		t.Log(kinds, first, rest)
		assert.Less(t, first, 24<<10, kinds)
		assert.Less(t, rest, 3<<10, kinds)
		assert.Equal(t, count, s.Broken())
		assert.False(t, podIn(t, s, "a").Allowed())
	}
}

func TestOnlyTheOldestWithNoRoomKeepWhatTheyMatch(t *testing.T) {
	var objects [][]byte
	for i := range 34 {
		objects = append(objects, []byte(strings.Replace(string(greedy("a", i, 0)), `"Pod"`, `"Secret"`, 1)))
	}
	objects[33] = []byte(strings.Replace(string(objects[33]), `"spec": {`, `"spec": {"failurePolicy": "Ignore", `, 1))
	s := storeOver(t, share.Limits{Policy: 1, Namespace: 1, All: 1}, objects)
	for _, object := range slices.Backward(objects) {
		put(t, s, &Policies, object)
	}
	wide := func() (names []string) {
		require.NoError(t, s.rebalance(t.Context()))
		for id, record := range s.records {
			require.Equal(t, "Failed", record.Problem.Reason)
			if strings.Contains(record.Problem.Message, "every kind") {
				names = append(names, id.Name)
			}
		}
		return names
	}
	assert.ElementsMatch(t, []string{"p32", "p33"}, wide())
	assert.False(t, podIn(t, s, "a").Allowed())
	assert.True(t, podIn(t, s, "b").Allowed())

	s.remove(Policies.id(kube.Key{Namespace: "a", Name: "p0"}))
	assert.Equal(t, []string{"p33"}, wide())
	assert.True(t, podIn(t, s, "a").Allowed(), "p32 is about Secrets again, and p33 ignores failures")
}
