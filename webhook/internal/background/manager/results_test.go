package manager

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

func TestOnlyAStoredRequestGetsIntoAReport(t *testing.T) {
	// Time begins at midnight under synctest.
	const justNow, earlier = "2000-01-01T00:00:00Z", "1999-12-31T23:59:00Z"
	object := func(uid, version, created, data string) string {
		return fmt.Sprintf(`{"metadata": {"name": "a", "uid": %q, "resourceVersion": %q, "creationTimestamp": %q}, "data": %q}`, uid, version, created, data)
	}
	create := func(uid string) string { return `"operation": "CREATE", "object": ` + object(uid, "", "", "good") }
	update := `"operation": "UPDATE", "oldObject": ` + object("a", "1", earlier, "bad") + `, "object": ` + object("a", "1", earlier, "good")
	for name, c := range map[string]struct {
		request    string
		isMutation bool
		stored     string
		want       bool
	}{
		"a creation":                        {create("a"), false, object("a", "1", justNow, "good"), true},
		"a creation of a taken name":        {create("b"), false, object("a", "1", justNow, "bad"), false},
		"a creation with no uid":            {create(""), false, object("a", "1", justNow, "bad"), false},
		"an update":                         {update, false, object("a", "2", earlier, "good"), true},
		"a refused update, and another":     {update, false, object("a", "2", earlier, "bad"), false},
		"a mutated creation":                {create(""), true, object("a", "1", justNow, "mutated"), true},
		"a mutated creation of a used name": {create(""), true, object("a", "1", earlier, "bad"), false},
		"a mutated update":                  {update, true, object("a", "2", earlier, "mutated"), true},
		"a mutated update that was refused": {update, true, object("a", "1", earlier, "bad"), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			reported := make(chan string, 10)
			client := kubetest.Connect(t, func(*http.Request) (int, string) { return http.StatusOK, c.stored })
			s := newPendingResults(&work.Env{Client: client}, func(object kube.Reference, _ string, _ []policyreport.Entry) { reported <- object.UID })
			go s.run(t.Context())
			s.add(&reviewResults{review: []byte(`{"request": {` + c.request + `}}`), isMutation: c.isMutation})
			time.Sleep(2 * time.Minute)
			if assert.Equal(t, c.want, len(reported) == 1, name) && c.want {
				assert.Equal(t, "a", <-reported, name)
			}
			assert.Zero(t, s.waiting.Len(), name)
		})
	}
}

func TestResultsThatWaitAreBoundedInNumberAndSize(t *testing.T) {
	for size, most := range map[int]int{1: 2000, 2 << 20: 4} {
		var dropped []string
		s := newPendingResults(&work.Env{Dropped: func(what string) { dropped = append(dropped, what) }}, nil)
		for range most + 1 {
			s.add(&reviewResults{review: make([]byte, size)})
		}
		s.add(&reviewResults{object: kube.Reference{Namespace: "bank"}, review: make([]byte, size)})
		assert.Equal(t, most+1, s.waiting.Len())
		assert.Equal(t, []string{"report_results"}, dropped)
	}
}
