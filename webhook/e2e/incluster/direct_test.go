//go:build e2e

package incluster

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

const apiServerAddress = "127.0.0.1"

func dialerAt(source string) *net.Dialer {
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
}

// caller goes straight to a replica, from a loopback address.
type caller struct {
	address     string
	certificate tls.Certificate // may be zero
}

func (who caller) call(r *replica, method, path, body string) (status int, answer []byte) {
	client := http.Client{Timeout: patience, Transport: &http.Transport{
		DialContext: dialerAt(who.address).DialContext, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{
			InsecureSkipVerify:   true, // Like a kubelet's probe, since a replica that is not ready lacks its certificate.
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &who.certificate, nil },
		},
	}}
	request, err := http.NewRequestWithContext(r.c.t.Context(), method, "https://"+r.address+path, strings.NewReader(body))
	require.NoError(r.c.t, err)
	response, err := client.Do(request)
	require.NoError(r.c.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	require.NoError(r.c.t, err)
	return response.StatusCode, answer
}

func (r *replica) isReady() bool {
	status, _ := caller{address: apiServerAddress}.call(r, http.MethodGet, "/readyz", "")
	return status == http.StatusOK
}

var secretPrefix = regexp.MustCompile(`/secret-[0-9a-f]{32}`)

// registeredPrefix is the secret that starts each registered path, or "".
func (c cluster) registeredPrefix() string { return secretPrefix.FindString(c.read(ofPolicies)) }

// creationOf is the review of a new ConfigMap in shop.
func creationOf(name string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"request": {"uid": "u", "operation": "CREATE", "namespace": "shop", "name": %q, "userInfo": {"username": "ann"},
		"kind": {"group": "", "version": "v1", "kind": "ConfigMap"}, "resource": {"group": "", "version": "v1", "resource": "configmaps"},
		"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": %[1]q}}}}`, name)
}

// judge is [cluster.try] for a ConfigMap in shop, as another API server would ask. webhook is "fail" or "ignore".
func (r *replica) judge(webhook, name string) (refusal string) {
	return caller{address: apiServerAddress}.ask(r, r.service.prefix+"/validate/"+webhook, name)
}

// ask posts the creation of a ConfigMap in shop to a path. It returns the refusal, or "".
func (who caller) ask(r *replica, path, name string) (refusal string) {
	status, answer := who.call(r, http.MethodPost, path+"?timeout=3s", creationOf(name))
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
