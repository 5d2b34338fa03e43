//go:build e2e

package incluster

import (
	"crypto/tls"
	"encoding/pem"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// served is the certificate that the replica shows, in PEM.
func (r *replica) served() string {
	conn, err := tls.Dial("tcp", r.address, &tls.Config{InsecureSkipVerify: true})
	require.NoError(r.c.t, err)
	defer func() { _ = conn.Close() }()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: conn.ConnectionState().PeerCertificates[0].Raw}))
}

// TestTwoReplicas has the plain case. Here the Secret goes at the worst times.
func deletedCertificate(c cluster, t *testing.T) {
	secret, flags := kube.Secrets.Path("stile-system", "stile-tls"), []string{"--certificate-overlap", "3s"}
	s, r := c.serve(flags...)
	shakesHandsAndDecides := func() {
		t.Helper()
		c.await("bad name", func() string { s.hangUp(); return c.try(bad) })
		c.awaitAnswer(good, "")
	}
	first := r.served()

	t.Log("while Stile may not make another, it serves the one that it has")
	restore := c.revoke(namespaceRole, "secrets", secret)
	c.delete(secret)
	c.await("Secret cannot be written", r.logged)
	shakesHandsAndDecides()
	assert.Equal(t, first, r.served())

	t.Log("deleted again in the middle of the rotation, it is put back")
	failures := c.probeDuring(s.hangUp, func() {
		restore()
		c.awaitIn(secret, "next.crt")
		c.delete(secret)
		c.await("", func() string {
			bundle, stored := c.certificate()
			if stored == first || stored != r.served() || strings.Count(bundle, "BEGIN") != 1 {
				return "the rotation is not over: " + r.logged()
			}
			return ""
		})
	})
	for _, failure := range failures {
		assert.NotContains(t, failure, "certificate")
	}
	shakesHandsAndDecides()

	t.Log("deleted while no replica runs, it is made anew")
	second := r.served()
	r.stop(os.Interrupt)
	c.delete(secret)
	assert.Contains(t, c.try(bad), "failed calling webhook")
	assert.NotEqual(t, second, s.start(flags...).served())
	shakesHandsAndDecides()
}
