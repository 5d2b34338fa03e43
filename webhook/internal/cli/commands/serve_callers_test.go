package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/serving/certs"
)

func TestWrongCallerSettingsAreRefused(t *testing.T) {
	_, ca, err := certs.SelfSigned("")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("ca.pem", ca, 0o600))
	require.NoError(t, os.WriteFile("text.pem", []byte("text"), 0o600))
	// Should a check be lost, there is still no cluster to connect to.
	const serve = "serve --listen 127.0.0.1:0 --kubeconfig absent"
	const withCA = "manifests --set callers.clientCAConfigMap=ca"
	for arguments, want := range map[string]string{
		serve + " --allow-caller tunnel":                                      `--allow-caller: "tunnel" is not an IP address`,
		serve + " --client-ca ca.pem":                                         "--client-ca and --client-name go together",
		serve + " --client-name a":                                            "--client-ca and --client-name go together",
		serve + " --client-ca absent.pem --client-name a":                     "--client-ca: open absent.pem",
		serve + " --client-ca text.pem --client-name a":                       "--client-ca: error creating pool from text.pem",
		serve + " --client-ca ca.pem --client-name a --allow-caller 10.0.0.7": "--allow-caller cannot go with --client-ca",
		"serve --policies absent --allow-caller 10.0.0.7":                     "--allow-caller is for serving a cluster's policies",
		"manifests --set callers.allow={tunnel}":                              "at '/callers/allow/0': 'tunnel' does not match",
		withCA:                                                                "callers.clientCAConfigMap and callers.clientNames go together",
		withCA + " --set callers.clientNames={a} --set callers.allow={::1}":   "callers.allow cannot go with callers.clientCAConfigMap",
	} {
		var out strings.Builder
		assert.NotZero(t, Run(t.Context(), strings.Fields(arguments), nil, &out, &out), arguments)
		assert.Contains(t, out.String(), want, arguments)
	}
}
