package generate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

var (
	rule    = Owner{Policy: "p", Rule: "r"}
	sibling = Owner{Policy: "p", Rule: "sibling"}
	trigger = kube.Reference{APIVersion: "v1", Kind: "Namespace", Name: "shop", UID: "t"}
	another = kube.Reference{APIVersion: "v1", Kind: "Namespace", Name: "bar", UID: "other"}
)

const wanted = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "a"}, "data": {"key": "new"}}`

// stored is the ConfigMap as a rule has generated it, with more members in its metadata.
func stored(owner Owner, trigger kube.Reference, value, more string) string {
	labels, _ := json.Marshal(labelsFor(owner, trigger, engine.Origin{}))
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "a", "uid": "u", "resourceVersion": "7", "labels": %s%s},
		"data": {"key": %q}}`, labels, more, value)
}

// server answers each read with live, and records the writes.
type server struct {
	live string
	// readStatus, if set, is that of every read, and firstWriteStatus that of the first write.
	readStatus, firstWriteStatus int
	methods, bodies              []string
}

func (s *server) generator(t *testing.T) *Generator {
	client := kubetest.Connect(t, func(r *http.Request) (int, string) {
		switch {
		case r.Method != http.MethodGet:
			body, _ := io.ReadAll(r.Body)
			s.methods, s.bodies = append(s.methods, r.Method), append(s.bodies, string(body))
			if len(s.methods) == 1 && s.firstWriteStatus != 0 {
				return s.firstWriteStatus, ""
			}
			return http.StatusOK, string(body)
		case s.readStatus != 0:
			return s.readStatus, ""
		case s.live == "":
			return http.StatusNotFound, `{"message": "configmaps \"a\" not found"}`
		}
		return http.StatusOK, s.live
	})
	return &Generator{
		Index: NewIndex(IndexConfig{}, nil),
		Env:   &work.Env{Client: client, Discovery: kube.NewDiscovery(client)}, Exists: func(o Owner) bool { return o == rule || o == sibling },
		Writer: work.NewWriter(client, func(context.Context) error { return nil }),
	}
}

func TestEnsureWritesOnlyOverWhatIsTheRules(t *testing.T) {
	update := Options{Update: true}
	for name, c := range map[string]struct {
		live    string
		options Options
		writes  string
		err     error
	}{
		"absent":                    {"", Options{}, "POST", nil},
		"absent, with an apply":     {"", Options{ServerSideApply: true}, "PATCH", nil},
		"absent, and never known":   {"", Options{OnlyKnown: true}, "", nil},
		"edited":                    {stored(rule, trigger, "old", ""), update, "PUT", nil},
		"edited, with an apply":     {stored(rule, trigger, "old", ""), Options{Update: true, ServerSideApply: true}, "PATCH", nil},
		"edited, without Update":    {stored(rule, trigger, "old", ""), Options{}, "", nil},
		"as it should be":           {stored(rule, trigger, "new", ""), update, "", nil},
		"being deleted":             {stored(rule, trigger, "old", `, "deletionTimestamp": "2030-01-01T00:00:00Z"`), update, "", nil},
		"another trigger's":         {stored(rule, another, "old", ""), update, "", nil},
		"another trigger's, taken":  {stored(rule, another, "old", ""), Options{Update: true, Claim: true}, "PUT", nil},
		"of a rule that is renamed": {stored(Owner{Policy: "p", Rule: "gone"}, trigger, "old", ""), update, "PUT", nil},
		"of another rule":           {stored(sibling, trigger, "old", ""), update, "", ErrNotOwned},
		"of another policy":         {stored(Owner{Policy: "q", Rule: "r"}, trigger, "old", ""), update, "", ErrNotOwned},
		"of a GeneratingPolicy":     {stored(Owner{Policy: "p"}, trigger, "old", ""), update, "", ErrNotOwned},
		"made by a user":            {stored(Owner{}, trigger, "old", ""), update, "", ErrNotOwned},
	} {
		s := server{live: c.live}
		c.options.Owner, c.options.Trigger = rule, trigger
		_, err := s.generator(t).Ensure(t.Context(), &c.options, []byte(wanted), engine.Origin{})
		assert.ErrorIs(t, err, c.err, name)
		assert.Equal(t, c.writes, strings.Join(s.methods, " "), name)
	}
}

func TestARestoreKeepsWhatOtherControllersAdded(t *testing.T) {
	s := server{live: stored(rule, trigger, "old", `, "finalizers": ["theirs"], "annotations": {"theirs": "1", "stale": "1"},
		"managedFields": [{"manager": "stile", "fieldsV1": {"f:metadata": {"f:annotations": {"f:stale": {}}}}}]`)}
	_, err := s.generator(t).Ensure(t.Context(), &Options{Owner: rule, Trigger: trigger, Update: true}, []byte(wanted), engine.Origin{})
	require.NoError(t, err)
	require.Len(t, s.bodies, 1)
	for _, part := range []string{`"annotations":{"theirs":"1"}`, `"finalizers":["theirs"]`, `"resourceVersion":"7"`, `"data":{"key":"new"}`} {
		assert.Contains(t, s.bodies[0], part)
	}
}

func TestAReplacementThatIsRefusedKeepsTheFieldsThatTheClusterFilledIn(t *testing.T) {
	s := server{live: strings.Replace(stored(rule, trigger, "old", ""), `"data"`, `"selector": ["fixed"], "data"`, 1), firstWriteStatus: http.StatusUnprocessableEntity}
	_, err := s.generator(t).Ensure(t.Context(), &Options{Owner: rule, Trigger: trigger, Update: true}, []byte(wanted), engine.Origin{})
	require.NoError(t, err)
	require.Len(t, s.bodies, 2)
	assert.NotContains(t, s.bodies[0], "fixed")
	assert.Regexp(t, `"data":{"key":"new"}.*"selector":\["fixed"\]`, s.bodies[1])
}

func TestANamespacedPolicyStaysInItsNamespace(t *testing.T) {
	var s server
	_, err := s.generator(t).Ensure(t.Context(), &Options{Owner: Owner{"bar", "p", "r"}}, []byte(wanted), engine.Origin{})
	assert.ErrorContains(t, err, "outside the policy's namespace")
	assert.Empty(t, s.methods)
}

func TestANameThatNoLabelCanHoldIsHashed(t *testing.T) {
	owner := OwnerOf(engine.PolicyID{Name: "p"}, "a rule with spaces")
	assert.Equal(t, "p", owner.Policy)
	assert.Regexp(t, `^sha256-[0-9a-f]{32}$`, owner.Rule)
}

func TestDeleteChecksTheObjectAgain(t *testing.T) {
	known := Object{Resource: kube.ConfigMaps, Key: kube.Key{Namespace: "shop", Name: "a"}, UID: "u", Owner: rule, Trigger: trigger}
	known.Trigger.Name = ""
	same := stored(rule, trigger, "", "")
	for name, live := range map[string]string{
		"gone": "", "replaced": strings.Replace(same, `"u"`, `"v"`, 1), "another trigger's": stored(rule, another, "", ""), "unlabelled": stored(Owner{}, trigger, "", ""),
	} {
		s := server{live: live}
		assert.NoError(t, s.generator(t).Delete(t.Context(), known), name)
		assert.Empty(t, s.methods, name)
	}
	s := server{live: same}
	require.NoError(t, s.generator(t).Delete(t.Context(), known))
	require.Equal(t, []string{http.MethodDelete}, s.methods)
	assert.JSONEq(t, `{"preconditions": {"uid": "u", "resourceVersion": "7"}, "propagationPolicy": "Background"}`, s.bodies[0])
}

func TestDeleteAllTakesOnlyTheObjectsOfARuleThatIsGone(t *testing.T) {
	gone := Owner{Policy: "p", Rule: "gone"}
	orphaned := strings.Replace(stored(gone, trigger, "", ""), `"labels": {`, `"labels": {"`+orphanLabel+`": "true", `, 1)
	s := server{live: kubetest.List(stored(gone, trigger, "", ""), stored(rule, trigger, "", ""), orphaned)}
	g, all := s.generator(t), func(Object) bool { return true }
	require.NoError(t, g.DeleteAll(t.Context(), rule, kube.ConfigMaps, all))
	require.NoError(t, g.DeleteAll(t.Context(), gone, kube.ConfigMaps, func(Object) bool { return false }))
	assert.Empty(t, s.methods)
	require.NoError(t, g.DeleteAll(t.Context(), gone, kube.ConfigMaps, all))
	assert.Equal(t, []string{http.MethodDelete}, s.methods)
}

func TestOnlyAWholeListShowsThatASourceIsGone(t *testing.T) {
	copied := Object{Resource: kube.ConfigMaps, SourceUID: "u", SourceNamespace: "shop"}
	for name, c := range map[string]struct {
		server          server
		isLost, isError bool
	}{
		"there":          {server{live: kubetest.List(stored(Owner{}, trigger, "", ""))}, false, false},
		"gone":           {server{live: kubetest.List()}, true, false},
		"forbidden":      {server{readStatus: http.StatusForbidden}, false, true},
		"not served":     {server{readStatus: http.StatusNotFound}, false, true},
		"half an answer": {server{live: `{"items": [`}, false, true},
	} {
		isLost, err := c.server.generator(t).HasLostSource(t.Context(), copied)
		assert.Equal(t, c.isLost, isLost, name)
		assert.Equal(t, c.isError, err != nil, name)
	}
}
