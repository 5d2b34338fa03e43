package why_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/printer"
	"github.com/stile-policy/stile/webhook/internal/cli/why"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

// cluster is an API server that can only be read, and a question to it.
type cluster struct {
	stored   []string
	settings map[string]string
	// flags are the Deployment's, and overrides the command's.
	flags, overrides []string
	// forbidden is a part of the paths that the caller has no right to.
	forbidden string
	disarmed  bool
	question  why.Question
}

var kinds = map[string][]string{
	"/v1":                    {"pods Pod", "configmaps ConfigMap", "secrets Secret", "namespaces Namespace Cluster"},
	"apps/v1":                {"deployments Deployment"},
	"batch/v1":               {"cronjobs CronJob"},
	"kyverno.io/v1":          {"clusterpolicies ClusterPolicy Cluster", "policies Policy"},
	"kyverno.io/v2":          {"policyexceptions PolicyException"},
	"policies.kyverno.io/v1": {"validatingpolicies ValidatingPolicy Cluster", "policyexceptions PolicyException"},
}

func discovery(isCore bool) string {
	var groups []string
	for apiVersion, served := range kinds {
		group, version, _ := strings.Cut(apiVersion, "/")
		var resources []string
		for _, kind := range served {
			words := strings.Fields(kind + " Namespaced")
			resources = append(resources, fmt.Sprintf(`{"resource": %q, "responseKind": {"kind": %q}, "scope": %q}`, words[0], words[1], words[2]))
		}
		if isCore == (group == "") {
			groups = append(groups, fmt.Sprintf(`{"metadata": {"name": %q}, "versions": [{"version": %q, "resources": [%s]}]}`, group, version, strings.Join(resources, ",")))
		}
	}
	return `{"kind": "APIGroupDiscoveryList", "items": [` + strings.Join(groups, ",") + `]}`
}

func documents(t *testing.T, text string) []engine.Document {
	docs, problems := engine.ParseFile("file.yaml", []byte(strings.ReplaceAll(text, "\t", " ")))
	require.NoError(t, problems.Err())
	return docs
}

func (c *cluster) answers(t *testing.T) map[string]string {
	flags, _ := json.Marshal(append([]string{"serve", "--role=all", "--allow-insecure-registry"}, c.flags...))
	settings, _ := json.Marshal(c.settings)
	answers := map[string]string{
		"/api": discovery(true), "/apis": discovery(false),
		"/apis/authentication.k8s.io/v1/selfsubjectreviews":       `{"status": {"userInfo": {"username": "me", "groups": ["staff"]}}}`,
		"/apis/apps/v1/namespaces/stile-system/deployments/stile": `{"spec": {"template": {"spec": {"containers": [{"args": ` + string(flags) + `}]}}}}`,
		"/api/v1/namespaces/stile-system/configmaps/stile":        `{"data": ` + string(settings) + `}`,
		"/api/v1/namespaces/shop":                                 `{"metadata": {"name": "shop", "labels": {"stage": "test"}}}`,
	}
	if !c.disarmed {
		answers[kube.ValidatingWebhooks.Path("", "stile-resource-validating-webhook-cfg")] = `{"metadata": {"labels": {"webhook.stile-policy.io/namespace": "stile-system"}}}`
	}
	lists := map[string][]string{}
	for _, doc := range documents(t, strings.Join(c.stored, "\n---\n")) {
		group, version, isGrouped := strings.Cut(doc.APIVersion(), "/")
		if !isGrouped {
			group, version = "", group
		}
		resource := kube.Resource{Group: group, Version: version, Name: strings.Replace(strings.ToLower(doc.Kind())+"s", "cys", "cies", 1)}
		answers[resource.Path(doc.Namespace(), doc.Name())] = string(doc.JSON())
		for _, list := range slices.Compact([]string{resource.Path(doc.Namespace(), ""), resource.Path("", "")}) {
			lists[list] = append(lists[list], string(doc.JSON()))
			answers[list] = kubetest.List(lists[list]...)
		}
	}
	return answers
}

func (c *cluster) ask(t *testing.T, file string) (*why.Report, error) {
	answers := c.answers(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		assert.True(t, r.Method == http.MethodGet || strings.HasSuffix(path, "/selfsubjectreviews"), "%s %s", r.Method, path)
		switch {
		case c.forbidden != "" && strings.Contains(path, c.forbidden):
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, `{"message": "it is forbidden: User \"me\" cannot read %s"}`, c.forbidden)
		case answers[path] != "":
			_, _ = fmt.Fprint(w, answers[path])
		case strings.HasSuffix(path, "policies") || strings.HasSuffix(path, "policyexceptions"):
			_, _ = fmt.Fprint(w, kubetest.List())
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "shop"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, server.URL), 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	question := c.question
	question.Documents, question.StileName, question.Overrides = documents(t, file), "stile", why.NewServerFlags()
	require.NoError(t, question.Overrides.Set.Parse(c.overrides))
	return why.Ask(t.Context(), client, question)
}

func asText(t *testing.T, report *why.Report) string {
	var out bytes.Buffer
	text := printer.NewText(&out, printer.Options{})
	text.Why(report)
	require.NoError(t, text.Flush())
	return out.String()
}

func asJSON(t *testing.T, report *why.Report) string {
	var out bytes.Buffer
	require.NoError(t, formats.WriteJSON(&out, report))
	return out.String()
}
