package workload

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T) *Sources {
	sources, err := Open()
	require.NoError(t, err)
	return sources
}

func TestReviewsAreCompactAndAllDifferent(t *testing.T) {
	s := open(t)
	for name, c := range map[string]struct {
		build               func() (Workload, error)
		kind, operation     string
		containers, minSize int
	}{
		"small":      {func() (Workload, error) { return s.PSS(SmallPod, Allowed) }, "Pod", "CREATE", 1, 2000},
		"denied":     {func() (Workload, error) { return s.PSS(TypicalPod, Denied) }, "Pod", "CREATE", 2, 4600},
		"large":      {func() (Workload, error) { return s.Tenants(3, Namespaced, Validate, LargePod) }, "Pod", "CREATE", 40, 20_000},
		"crowd":      {func() (Workload, error) { return s.Crowd(3) }, "Deployment", "CREATE", 0, 2000},
		"config map": {func() (Workload, error) { return ConfigMapUpdate(1 << 16) }, "ConfigMap", "UPDATE", 0, 2 << 16},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := c.build()
			require.NoError(t, err)
			seen := map[string]bool{}
			for _, review := range w.Reviews {
				var compact bytes.Buffer
				require.NoError(t, json.Compact(&compact, review.Body))
				require.Equal(t, compact.String()+"\n", string(review.Body))
				assert.Greater(t, len(review.Body), c.minSize)

				var decoded struct {
					Request struct {
						UID, Name, Namespace, Operation string
						RequestKind                     struct{ Kind string }
						Object                          struct {
							Kind     string
							Metadata struct{ Name, Namespace string }
							Spec     struct{ Containers []any }
						}
					}
				}
				require.NoError(t, json.Unmarshal(review.Body, &decoded))
				r := decoded.Request
				assert.Equal(t,
					[]string{review.UID, c.operation, c.kind, c.kind, r.Name, r.Namespace},
					[]string{r.UID, r.Operation, r.RequestKind.Kind, r.Object.Kind, r.Object.Metadata.Name, r.Object.Metadata.Namespace})
				assert.Len(t, r.Object.Spec.Containers, c.containers)
				seen[r.UID], seen[r.Name] = true, true
			}
			assert.Len(t, seen, 2*len(w.Reviews))
		})
	}
}

func TestPodSecurityIsEnforcedWithOrWithoutTheCorpus(t *testing.T) {
	s := open(t)
	for _, library := range []string{s.library, ""} {
		s.library = library
		policies, err := s.podSecurity()
		require.NoError(t, err)
		assert.Equal(t, library == "", policies.Origin == "testdata/pss (the corpus is absent)")
		for _, file := range policies.Files {
			assert.Regexp(t, `Action: Enforce`, string(file.Content), file.Name)
			assert.NotRegexp(t, `Action: Audit`, string(file.Content), file.Name)
		}
	}
	_, err := s.JobChurn()
	assert.ErrorIs(t, err, ErrNoCorpus)
}

func TestEachTenantHasItsOwnNamespaceAndID(t *testing.T) {
	for scope, want := range map[Scope]string{Namespaced: "  namespace: tenant-9\n", ClusterWide: "namespaces:\n          - tenant-9\n"} {
		w, err := open(t).Tenants(10, scope, Mutate, TypicalPod)
		require.NoError(t, err)
		last := string(w.Policies.Files[9].Content)
		assert.Contains(t, last, want)
		assert.Contains(t, last, "runAsUser: 54014")
		assert.NotRegexp(t, "tenant-0|54005", last)
		assert.Contains(t, string(w.Reviews[0].Body), `"namespace":"tenant-9"`)
		assert.Contains(t, string(w.Reviews[rotation-1].Body), `"namespace":"tenant-0"`)
	}
}

func TestDraftKeepsTheOrderOfKeys(t *testing.T) {
	d := draft{text: []byte(`{"z":[1,{"y":"a"}],"a":{"b":2}}`)}
	d.set("z/1/y", []int{3})
	d.add("a", "a", true)
	require.NoError(t, d.err)
	assert.Equal(t, `{"z":[1,{"y":[3]}],"a":{"b":2,"a":true}}`, string(d.text))
	d.add("z/2", "a", 1)
	assert.ErrorContains(t, d.err, "has no z/2")
}

func TestCheckTellsDecisionsApart(t *testing.T) {
	review := Review{UID: "u"}
	replies := map[Decision]string{
		Allowed: `{"response":{"uid":"u","allowed":true}}`,
		Denied:  `{"response":{"uid":"u","allowed":false}}`,
		Mutated: `{"response":{"uid":"u","allowed":true,"patch":"W3t9XQ=="}}`,
	}
	for got, reply := range replies {
		for want := range replies {
			assert.Equal(t, got == want, review.Check([]byte(reply), want) == nil, "%s as %s", got, want)
		}
	}
	assert.ErrorContains(t, Review{UID: "v"}.Check([]byte(replies[Allowed]), Allowed), `has the uid "u"`)
	assert.ErrorContains(t, review.Check([]byte(`{}`), Denied), "no response")
}

func TestChurnHasTwentyEnforcedAndFiveAuditedPoliciesOfItsOwn(t *testing.T) {
	policies, err := open(t).WithoutCorpus().ChurnPolicies()
	require.NoError(t, err)
	counts := map[bool]int{}
	for _, file := range policies.Files {
		counts[bytes.Contains(file.Content, []byte("Action: Enforce"))]++
	}
	assert.Equal(t, map[bool]int{true: 20, false: 5}, counts)
}
