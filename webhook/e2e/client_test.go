//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/testenv/controlplane"
)

const (
	dryRun     = "?dryRun=All"
	configMaps = "/api/v1/namespaces/" + plain + "/configmaps"
)

func pods(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

func deployments(namespace string) string {
	return "/apis/apps/v1/namespaces/" + namespace + "/deployments"
}

// object is a JSON object.
type object = map[string]any

// at follows keys and indexes into JSON, and returns nil where they lead nowhere.
func at(value any, path ...any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			members, _ := value.(object)
			value = members[step]
		case int:
			items, _ := value.([]any)
			if step >= len(items) {
				return nil
			}
			value = items[step]
		}
	}
	return value
}

// cluster is a client of the API server that fails one test.
type cluster struct {
	t      *testing.T
	plane  *controlplane.ControlPlane
	client *http.Client
}

type reply struct {
	t        *testing.T
	code     int
	body     []byte
	warnings string
}

func (c cluster) get(path string) reply                 { return c.do(http.MethodGet, path, nil) }
func (c cluster) create(path string, body object) reply { return c.do(http.MethodPost, path, body) }
func (c cluster) patch(path string, body object) reply  { return c.do(http.MethodPatch, path, body) }
func (c cluster) delete(path string) reply              { return c.do(http.MethodDelete, path, nil) }

func (c cluster) do(method, path string, body object) reply {
	var sent bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&sent)
		encoder.SetEscapeHTML(false)
		require.NoError(c.t, encoder.Encode(body))
	}
	request, err := http.NewRequest(method, c.plane.URL+path, &sent)
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.plane.Token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.client.Do(request)
	require.NoError(c.t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	return reply{c.t, response.StatusCode, text, strings.Join(response.Header.Values("Warning"), "\n")}
}

func (r reply) decode() (decoded object) {
	require.NoError(r.t, json.Unmarshal(r.body, &decoded))
	return decoded
}

// stored requires success, and returns the object.
func (r reply) stored() object {
	r.t.Helper()
	require.Less(r.t, r.code, http.StatusMultipleChoices, string(r.body))
	return r.decode()
}

// denied requires a denial by Stile, not a failed call, and returns its message.
func (r reply) denied() string {
	r.t.Helper()
	require.Contains(r.t, string(r.body), `validating.stile.example\" denied the request`)
	return r.decode()["message"].(string)
}

// goodPod returns a Pod that every policy allows.
func (c cluster) goodPod(name string) object {
	text, err := os.ReadFile(workloads + "pod.json")
	require.NoError(c.t, err)
	var pod object
	require.NoError(c.t, json.Unmarshal(text, &pod))
	return object{"metadata": object{"name": name, "labels": object{"app": name}}, "spec": pod["spec"]}
}

func privileged(pod object) object {
	context := at(pod, "spec", "containers", 1, "securityContext").(object)
	context["privileged"] = true
	delete(context, "allowPrivilegeEscalation") // the API server itself refuses the two together
	return pod
}

func deployment(pod object) object {
	return object{
		"metadata": object{"name": at(pod, "metadata", "name")},
		"spec":     object{"selector": object{"matchLabels": at(pod, "metadata", "labels")}, "template": pod},
	}
}
