package index

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// needing is a script that has only clauses.
type needing struct {
	program.Script
	clauses match.Clauses
}

func (n needing) Clauses() match.Clauses { return slices.Clone(n.clauses) }

func selecting(name string, clauses match.Clauses) *program.Policy {
	policy := reaching(name, nil)
	policy.Rules = []program.Rule{{Script: needing{clauses: clauses}}}
	return policy
}

func team(field match.Field, number int) *program.Policy {
	name := "t" + strconv.Itoa(number)
	return selecting(name, match.OneOf(field, "env", match.Equals, "prod").And(match.OneOf(field, "team", match.Equals, name)))
}

func teams(field match.Field, count int) (policies []*program.Policy) {
	for number := range count {
		policies = append(policies, team(field, number))
	}
	return policies
}

// offered gives the candidates for an object and an old object with the same metadata, and how many nodes were visited.
func offered(s Set, metadata string) (names []string, visited int) {
	object := value.MustParse(`{"metadata": ` + metadata + `}`)
	request := &admission.Request{Operation: admission.Create, Namespace: "shop", Object: object, OldObject: object}
	var c Cursor
	c.SelectPolicies(&s, &match.Subject{Request: request, Object: object}, Slot{Phase: program.Validate})
	for policy := c.Next(value.Value{}); policy != nil; policy = c.Next(value.Value{}) {
		names = append(names, policy.ID.Name)
	}
	return names, len(c.queue) - c.nRoots
}

func TestEachNodeIsVisitedOnce(t *testing.T) {
	var clauses match.Clauses
	var labels []string
	for i := range 5000 {
		clauses = clauses.And(match.OneOf(match.NewOrOldLabel, strconv.Itoa(i), match.HasPrefix, ""))
		labels = append(labels, fmt.Sprintf(`"%d": ""`, i))
	}
	names, visited := offered(New([]*program.Policy{selecting("p", clauses)}), `{"labels": {`+strings.Join(labels, ",")+`}}`)
	assert.Equal(t, []string{"p"}, names)
	assert.Equal(t, len(clauses[0]), visited)
}

func TestALongTextIsFound(t *testing.T) {
	long := strings.Repeat("abc", maxText)
	s := New([]*program.Policy{
		selecting("equal", match.OneOf(match.Name, "", match.Equals, long)),
		selecting("key", match.OneOf(match.Label, long, match.Equals, "a")),
		selecting("other", match.OneOf(match.Name, "", match.HasSuffix, long+"d")),
		selecting("prefix", match.OneOf(match.Name, "", match.HasPrefix, long[:300])),
		selecting("suffix", match.OneOf(match.Name, "", match.HasSuffix, long[301:])),
	})
	names, _ := offered(s, `{"name": "`+long+`", "labels": {"`+long+`": "a"}}`)
	assert.Equal(t, []string{"equal", "key", "prefix", "suffix"}, names)
}

func TestATenantsPathsAreFewAndLoseNoMatch(t *testing.T) {
	for _, count := range []int{4, 12, 100, 5000} {
		texts := make([]string, count)
		for i := range texts {
			texts[i] = strconv.Itoa(i)
		}
		policy := selecting("p", match.OneOf(match.Name, "", match.Equals, texts...).And(match.OneOf(match.Label, "a", match.Equals, texts[:3]...)))
		policy.ID.Namespace, policy.Bounds.Namespaces = "shop", []string{"shop"}
		assert.LessOrEqual(t, stepsOf(pathsOf(policy)), maxTenantSteps, count)
		names, _ := offered(Set{}.With(policy), `{"name": "`+texts[count-1]+`", "labels": {"a": "2"}}`)
		assert.Equal(t, []string{"p"}, names, count)
	}
}

func TestRemovingEveryPolicyLeavesNoNodeAndTheEarlierSetAlone(t *testing.T) {
	policies := teams(match.NamespaceLabel, 200)
	full := New(policies)
	s := full
	for _, policy := range policies {
		s = s.Without(policy.ID)
	}
	assert.Empty(t, slices.Collect(s.nodes.values()))
	names, _ := offered(full, `{}`)
	assert.Len(t, names, len(policies))
	assert.True(t, slices.IsSorted(names))
}

func TestReplacingAPolicyCopiesLittleAtAnySize(t *testing.T) {
	const replacements = 350
	for _, field := range []match.Field{match.Label, match.NamespaceLabel} {
		allocated := func(count int) uint64 {
			policies := teams(field, count)
			s := New(policies)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for _, policy := range policies[:replacements] {
				s = s.With(policy)
			}
			runtime.ReadMemStats(&after)
			require.Equal(t, count, s.Len())
			return (after.TotalAlloc - before.TotalAlloc) / replacements
		}
		small, large := allocated(replacements), allocated(100*replacements)
		t.Logf("%d bytes, and %d among 100 times as many", small, large)
		assert.Less(t, large, 2*small)
	}
}
