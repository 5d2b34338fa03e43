// Package floor is a webhook that decides nothing, on net/http as it comes. It
// reads the body into a pooled buffer, echoes the uid and allows. The wire does
// the same without net/http.
package floor

import (
	"bytes"
	"net/http"
	"sync"
)

const maxBody = 16 << 20

// The reply, around its uid.
const (
	beforeUID = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"`
	afterUID  = `","allowed":true}}`
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Handler answers /readyz, and takes a POST to any path as a review.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /", allow)
	return mux
}

func allow(w http.ResponseWriter, r *http.Request) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	uid, found := findUID(buffer.Bytes())
	if !found {
		http.Error(w, "the review has no uid", http.StatusBadRequest)
		return
	}
	end := buffer.Len()
	buffer.WriteString(beforeUID)
	buffer.Write(uid)
	buffer.WriteString(afterUID)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(buffer.Bytes()[end:]) // It fails only if the client has gone.
}

// findUID relies on an API server writing the request's uid before any other.
func findUID(review []byte) (uid []byte, found bool) {
	_, rest, _ := bytes.Cut(review, []byte(`"uid":"`))
	uid, _, found = bytes.Cut(rest, []byte(`"`))
	return uid, found
}
