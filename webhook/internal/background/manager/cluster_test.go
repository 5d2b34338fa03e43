package manager

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type object = map[string]any

// cluster is an API server in memory, with versions, preconditions, selectors and watches that resume.
type cluster struct {
	mu      sync.Mutex
	objects map[address]object
	history []change // The resourceVersion of each is its index plus one.
	changed chan struct{}
	// refuses, if set, chooses the calls that fail with 503.
	refuses func(*http.Request) bool
	// isFrozen holds back what watches show, and a watch from before the version compacted fails with 410.
	isFrozen  bool
	compacted int
	// latency is how long each call but a watch takes.
	latency time.Duration
	// hasOpenReports adds that API to wgpolicyk8s.io.
	hasOpenReports bool
}

type address struct{ group, namespace, resource, name string }

type change struct {
	at     address
	Type   string `json:"type"`
	Object object `json:"object"`
}

var pathSyntax = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+)(?:/status)?)?$`)

func addressOf(path string) address {
	parts := pathSyntax.FindStringSubmatch(path)
	return address{parts[1], parts[2], parts[3], parts[4]}
}

func metadata(o object) object { return o["metadata"].(object) }

func (c *cluster) WrapTransport(http.RoundTripper) http.RoundTripper { return c }
func (c *cluster) Login() error                                      { return nil }

// connect makes the cluster an auth provider, which is how a kubeconfig can name a transport.
func (c *cluster) connect(t *testing.T) *kube.Client {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, rest.RegisterAuthProviderPlugin(kubeconfig, func(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
		return c, nil
	}))
	text, err := clientcmd.Write(api.Config{
		CurrentContext: "test", Contexts: map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:  map[string]*api.Cluster{"test": {Server: "https://cluster.invalid"}},
		AuthInfos: map[string]*api.AuthInfo{"test": {AuthProvider: &api.AuthProviderConfig{Name: kubeconfig}}},
	})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(kubeconfig, text, 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	return client
}

// do changes the cluster, and wakes its watches.
func (c *cluster) do(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// store takes o as its own. Nothing changes a stored object.
func (c *cluster) store(at address, o object) {
	version, now := strconv.Itoa(len(c.history)+1), time.Now().UTC().Format(time.RFC3339)
	meta, eventType := metadata(o), "ADDED"
	meta["uid"], meta["creationTimestamp"] = cmp.Or(meta["uid"], any("uid-"+version)), now
	if old := c.objects[at]; old != nil {
		meta["uid"], meta["creationTimestamp"], eventType = metadata(old)["uid"], metadata(old)["creationTimestamp"], "MODIFIED"
	}
	writes, _ := meta["managedFields"].([]any)
	writes = slices.DeleteFunc(slices.Clone(writes), func(write any) bool { return write.(object)["manager"] != kube.MarkManager })
	meta["name"], meta["resourceVersion"], meta["managedFields"] = at.name, version, append(writes, object{"time": now})
	if at.namespace != "" {
		meta["namespace"] = at.namespace
	}
	c.objects[at] = o
	c.history = append(c.history, change{at, eventType, o})
}

func (c *cluster) remove(at address) {
	last := maps.Clone(c.objects[at])
	last["metadata"] = maps.Clone(metadata(last))
	metadata(last)["resourceVersion"] = strconv.Itoa(len(c.history) + 1)
	delete(c.objects, at)
	c.history = append(c.history, change{at, "DELETED", last})
}

func selects(r *http.Request, at address, o object) bool {
	asked, query, set := addressOf(r.URL.Path), r.URL.Query(), labels.Set{}
	written, _ := metadata(o)["labels"].(object)
	for key, value := range written {
		set[key] = value.(string)
	}
	selector, _ := labels.Parse(query.Get("labelSelector"))
	return asked.group == at.group && asked.resource == at.resource && slices.Contains([]string{"", at.namespace}, asked.namespace) &&
		slices.Contains([]string{"", "metadata.name=" + at.name}, query.Get("fieldSelector")) && selector.Matches(set)
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Has("watch") {
		events, stream := io.Pipe()
		go c.watch(r, stream)
		return &http.Response{StatusCode: http.StatusOK, Body: events}, nil
	}
	c.mu.Lock()
	latency := c.latency
	c.mu.Unlock()
	time.Sleep(latency)
	reply := httptest.NewRecorder()
	serve := func() {
		status, body := c.answer(r)
		reply.WriteHeader(status)
		_ = json.NewEncoder(reply).Encode(body)
	}
	c.do(serve)
	return reply.Result(), nil
}

func (c *cluster) watch(r *http.Request, stream *io.PipeWriter) {
	defer func() { _ = stream.Close() }()
	next, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	var end <-chan time.Time
	if seconds < 10 { // The long ones would keep the clock busy.
		end = time.After(time.Duration(seconds) * time.Second)
	}
	for {
		c.mu.Lock()
		news, changed, isFrozen, isExpired := c.history[next:], c.changed, c.isFrozen, next < c.compacted
		c.mu.Unlock()
		if isExpired {
			fmt.Fprint(stream, `{"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410}}`)
			return
		}
		for i := 0; !isFrozen && i < len(news); i++ {
			next++
			if selects(r, news[i].at, news[i].Object) {
				_ = json.NewEncoder(stream).Encode(news[i])
			}
		}
		select {
		case <-changed:
		case <-end:
			return
		case <-r.Context().Done():
			return
		}
	}
}

func discoveryOf(group, version string, kinds map[string]string) object {
	var resources []object
	for resource, kind := range kinds {
		scope := "Namespaced"
		if kind == "Namespace" || kind == "ClusterPolicyReport" {
			scope = "Cluster"
		}
		resources = append(resources, object{"resource": resource, "responseKind": object{"kind": kind}, "scope": scope, "verbs": []string{"get", "list", "watch", "create", "update", "delete"}})
	}
	return object{"kind": "APIGroupDiscoveryList", "items": []object{{"metadata": object{"name": group}, "versions": []object{{"version": version, "resources": resources}}}}}
}

// objectsAt serves a list at an exact version from the whole history, as etcd does.
func (c *cluster) objectsAt(query url.Values) map[address]object {
	if query.Get("resourceVersionMatch") != "Exact" {
		return c.objects
	}
	version, _ := strconv.Atoi(query.Get("resourceVersion"))
	objects := map[address]object{}
	for _, change := range c.history[:version] {
		if objects[change.at] = change.Object; change.Type == "DELETED" {
			delete(objects, change.at)
		}
	}
	return objects
}

func (c *cluster) answer(r *http.Request) (status int, body any) {
	switch {
	case c.refuses != nil && c.refuses(r):
		return http.StatusServiceUnavailable, nil
	case r.URL.Path == "/api":
		return http.StatusOK, discoveryOf("", "v1", map[string]string{"configmaps": "ConfigMap", "secrets": "Secret", "services": "Service", "namespaces": "Namespace"})
	case r.URL.Path == "/apis":
		groups := discoveryOf("wgpolicyk8s.io", "v1alpha2", map[string]string{"policyreports": "PolicyReport", "clusterpolicyreports": "ClusterPolicyReport"})
		if c.hasOpenReports {
			more := discoveryOf("openreports.io", "v1alpha1", map[string]string{"reports": "Report"})
			groups["items"] = append(groups["items"].([]object), more["items"].([]object)...)
		}
		return http.StatusOK, groups
	}
	at, sent := addressOf(r.URL.Path), object{}
	if r.Body != nil {
		text, _ := io.ReadAll(r.Body)
		_ = json.NewDecoder(bytes.NewReader(text)).Decode(&sent)
	}
	switch {
	case r.Method == http.MethodPost && at.namespace == "closed" && c.objects[addressOf("/api/v1/namespaces/closed")] == nil:
		return http.StatusNotFound, object{"message": `namespaces "closed" not found`}
	case r.Method == http.MethodPost && at.namespace == "invalid":
		return http.StatusUnprocessableEntity, object{"message": fmt.Sprint("Invalid value: ", sent["data"])}
	case at.resource == "selfsubjectrulesreviews":
		return http.StatusOK, json.RawMessage(`{"status": {"resourceRules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}}`)
	case r.Method == http.MethodGet && at.name == "":
		items := []object{}
		for each, o := range c.objectsAt(r.URL.Query()) {
			if selects(r, each, o) {
				items = append(items, o)
			}
		}
		return http.StatusOK, object{"metadata": object{"resourceVersion": strconv.Itoa(len(c.history))}, "items": items}
	case r.Method == http.MethodPost:
		at.name = metadata(sent)["name"].(string)
	}
	stored := c.objects[at]
	isStale := func(preconditions any) bool {
		return preconditions != nil && preconditions.(object)["resourceVersion"] != metadata(stored)["resourceVersion"]
	}
	switch {
	case r.Method != http.MethodPost && stored == nil:
		return http.StatusNotFound, object{"message": fmt.Sprintf("%s %q not found", at.resource, at.name)}
	case r.Method == http.MethodGet, r.Method == http.MethodPatch: // Only Events and statuses are patched, and no test reads those.
		return http.StatusOK, stored
	case r.Method == http.MethodDelete && !isStale(sent["preconditions"]):
		c.remove(at)
		return http.StatusOK, stored
	case r.Method == http.MethodPost && stored == nil, r.Method == http.MethodPut && !isStale(sent["metadata"]):
		c.store(at, sent)
		return http.StatusOK, sent
	}
	return http.StatusConflict, nil
}
