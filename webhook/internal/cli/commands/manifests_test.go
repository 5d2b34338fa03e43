package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestManifestsFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"-n guard":                                        "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: \"guard\"\n",
		"--service-account robot":                         `serviceAccountName: "robot"`,
		"--image a/b:1":                                   `image: "a/b:1"`,
		"--set exceptionNamespaces={a,b}":                 "--exception-namespace=b",
		"--set imageVerification.pullSecrets={a/b}":       "--image-pull-secret=a/b\n",
		"--set imageVerification.tuf.rootConfigMap=tuf":   "- name: tuf-root\n          configMap: {name: \"tuf\"}",
		"--set imageVerification.secretNamespaces={shop}": "  namespace: \"shop\"\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: \"stile:image-secrets\"}",
		"--set metrics.kyvernoNames=false":                "- --kyverno-metrics=false\n",
		"--set replica=3":                                 "at '': additional properties 'replica' not allowed",
		"--set shadow=yes":                                "at '/shadow': got string, want boolean",
		"--set port=80":                                   "at '/port': minimum: got 80, want 1,024",
		"--set port=8000":                                 "stile: port and metrics.port must differ",
		"--set metrics=null":                              "at '': missing property 'metrics'",
		"--set exceptionNamespaces={a:b}":                 "at '/exceptionNamespaces/0': 'a:b' does not match",
		"--set shadow":                                    "it must be like key=value",
		"--set shadow=true,port=1":                        "give each key its own --set",
		"--set extraArgs[0]=a":                            "an index is not supported",
		"--values manifests_test.go":                      "stile: manifests_test.go: ",
		"--name " + strings.Repeat("a", 54):               "stile: the name must be at most 53 characters",
	} {
		var out strings.Builder
		code := Run(t.Context(), strings.Fields("manifests "+flags), nil, &out, &out)
		assert.Contains(t, out.String(), want, flags)
		assert.Equal(t, strings.HasPrefix(out.String(), "stile: "), code != 0, flags)
	}
}
