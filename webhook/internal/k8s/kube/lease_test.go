package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLeaseIsFreedAfterARenewalWhoseAnswerWasLost(t *testing.T) {
	for holder, wantFreed := range map[string]bool{"me": true, "another": false} {
		client := scripted(t,
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusConflict) },
			body(`{"metadata": {"resourceVersion": "2"}, "spec": {"holderIdentity": "`+holder+`"}}`),
			body(`{"metadata": {"resourceVersion": "3"}}`),
		)
		e := Election{Client: client, Lease: Key{Namespace: "a", Name: "b"}, Identity: "me"}
		e.last.Meta.ResourceVersion, e.last.Spec.Holder = "1", "me"
		e.release(t.Context())
		assert.Equal(t, wantFreed, e.last.Meta.ResourceVersion == "3", holder)
	}
}
