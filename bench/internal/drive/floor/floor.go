// Package floor is a webhook that decides nothing, on net/http as it comes. It
// reads the body into a pooled buffer, echoes the uid and allows.
package floor

import (
	"bytes"
	"net/http"
	"sync"
)

const maxBody = 16 << 20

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
	// An API server writes the request's uid before any other.
	_, rest, _ := bytes.Cut(buffer.Bytes(), []byte(`"uid":"`))
	uid, _, found := bytes.Cut(rest, []byte(`"`))
	if !found {
		http.Error(w, "the review has no uid", http.StatusBadRequest)
		return
	}
	end := buffer.Len()
	buffer.WriteString(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","response":{"uid":"`)
	buffer.Write(uid)
	buffer.WriteString(`","allowed":true}}`)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(buffer.Bytes()[end:]) // It fails only if the client has gone.
}
