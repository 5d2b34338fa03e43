package loadgen

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func TestAnAdmissionIsCheckedInBothPhases(t *testing.T) {
	patch := base64.StdEncoding.EncodeToString([]byte(`[{"value":"one"},{"value":"two"}]`))
	replies := map[string]string{
		"/mutate":   fmt.Sprintf(`{"response":{"uid":"before","allowed":true,"patch":%q}}`, patch),
		"/validate": `{"response":{"uid":"after","allowed":true}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, replies[r.URL.Path])
	}))
	defer server.Close()
	caller := NewCaller(server.URL, nil)
	defer caller.Close()
	admit := func(want workload.Decision, inPatch ...string) error {
		admission := workload.Admission{Before: workload.Review{UID: "before"}, After: workload.Review{UID: "after"}, InPatch: inPatch}
		return caller.Admit(t.Context(), admission, want)
	}

	assert.NoError(t, admit(workload.Allowed, "one", "two"))
	assert.ErrorContains(t, admit(workload.Allowed, "one", "three"), "lacks three")
	assert.ErrorContains(t, admit(workload.Denied, "one"), "was allowed")
}
