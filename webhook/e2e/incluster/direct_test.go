//go:build e2e

package incluster

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// Like a kubelet's probe, this does not verify the certificate, which a replica that is not ready lacks.
var direct = http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}

// call goes straight to the replica, as the kubelet or another API server would.
func (r *replica) call(method, path, body string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(r.c.t.Context(), method, "https://"+r.address+path, strings.NewReader(body))
	require.NoError(r.c.t, err)
	response, err := direct.Do(request)
	require.NoError(r.c.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	require.NoError(r.c.t, err)
	return response.StatusCode, answer
}

func (r *replica) isReady() bool {
	status, _ := r.call(http.MethodGet, "/readyz", "")
	return status == http.StatusOK
}

// judge is [cluster.try] for a ConfigMap in shop, with no API server. webhook is "fail" or "ignore".
func (r *replica) judge(webhook, name string) (refusal string) {
	status, answer := r.call(http.MethodPost, "/validate/"+webhook+"?timeout=3s", fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"request": {"uid": "u", "operation": "CREATE", "namespace": "shop", "name": %q, "userInfo": {"username": "ann"},
		"kind": {"group": "", "version": "v1", "kind": "ConfigMap"}, "resource": {"group": "", "version": "v1", "resource": "configmaps"},
		"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": %[1]q}}}}`, name))
	if status != http.StatusOK {
		return fmt.Sprintf("HTTP %d: %s", status, answer)
	}
	var review struct {
		Response struct {
			Allowed bool
			Status  struct{ Message string }
		}
	}
	require.NoError(r.c.t, json.Unmarshal(answer, &review))
	if review.Response.Allowed {
		return ""
	}
	return "denied: " + review.Response.Status.Message
}
