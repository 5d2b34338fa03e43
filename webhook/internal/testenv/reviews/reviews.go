// Package reviews is the API server's side of a webhook call, for the demo and for tests.
package reviews

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// NewClient returns an HTTPS client that trusts one CA, given as PEM.
func NewClient(ca []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca) // without it every handshake fails, and says why
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

// CreatePod returns the review of the creation of a Pod, given as JSON.
func CreatePod(uid, namespace, name string, pod []byte) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":%q,`+
		`"kind":{"group":"","version":"v1","kind":"Pod"},"resource":{"group":"","version":"v1","resource":"pods"},`+
		`"namespace":%q,"name":%q,"operation":"CREATE","userInfo":{"username":"developer"},"object":%s}}`,
		uid, namespace, name, pod)
}

// Response is a webhook's answer.
type Response struct {
	UID     string
	Allowed bool
	Status  struct{ Message string }
	Patch   []byte
}

// Post sends a review. Any status but 200 is an error.
func Post(client *http.Client, url string, review []byte) (Response, error) {
	reply, err := client.Post(url, "application/json", bytes.NewReader(review))
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return Response{}, err
	}
	if reply.StatusCode != http.StatusOK {
		return Response{}, fmt.Errorf("%s: %s", reply.Status, bytes.TrimSpace(body))
	}
	var answer struct{ Response Response }
	err = json.Unmarshal(body, &answer)
	return answer.Response, err
}
