//go:build e2e

package distribution

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const denial = "A container must not be privileged."

var serving = regexp.MustCompile(`msg=serving address=(\S+)`)

func review(privileged bool) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "1", "operation": "CREATE", "namespace": "shop", "kind": {"version": "v1", "kind": "Pod"},
		"object": {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "securityContext": {"privileged": %t}}]}}}}`, privileged)
}

func assertDecides(t *testing.T, answer func(review string) string) {
	assert.Contains(t, answer(review(false)), `"allowed":true`)
	denied := answer(review(true))
	assert.Contains(t, denied, `"allowed":false`)
	assert.Contains(t, denied, denial)
}

// assertServes checks that the program stile is that version of the origin's commit, and decides over HTTPS.
func (o origin) assertServes(t *testing.T, stile, version string) {
	shell := o.outside(t, "STILE="+stile)
	assert.Equal(t, fmt.Sprintf("Version: %s\nGit commit ID: %s\n", version, o.commit), shell.Run(t, `"$STILE" version`))

	address, _ := shell.Start(t, `"$STILE" serve --policies policies --listen 127.0.0.1:0 --write-ca ca.pem`, serving)
	ca, err := os.ReadFile(filepath.Join(shell.Dir, "ca.pem"))
	require.NoError(t, err)
	authorities := x509.NewCertPool()
	require.True(t, authorities.AppendCertsFromPEM(ca))
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	assertDecides(t, func(review string) string {
		response, err := client.Post("https://"+address+"/validate", "application/json", strings.NewReader(review))
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(reply)
	})
}
