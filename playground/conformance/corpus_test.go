package conformance

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const corpus = "../../../shared/corpus"

// panes are the fields of a call.
type panes map[string]any

// testCase is what the page can take from a kyverno-test.yaml.
type testCase struct {
	t    *testing.T
	path string

	Policies, Exceptions, Resources                   []string
	TargetResources, ParamResources, ClusterResources []string
	Context, Variables, UserInfo                      string
	Values                                            values
	APICallResponses                                  []struct {
		URL, URLPath, Method string
		Response             struct{ Body any }
	}
	GlobalContextEntries []struct {
		Name string
		Data any
	}
	Results []row
}

type row struct{ Policy, Rule, Result, Status, Operation, CloneSourceResource string }

type values struct {
	GlobalValues map[string]any
	Policies     []struct {
		Rules, Resources []struct{ Values map[string]any }
	}
	NamespaceSelector []map[string]any
	Namespaces        []struct{ Metadata map[string]any }
}

func readCorpus(t *testing.T) (cases []*testCase) {
	if _, err := os.Stat(corpus); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the conformance corpus is absent (../shared/corpus from the repository's root), so none of it ran")
	}
	for _, folder := range []string{"library", "cli", "regressions"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(corpus, folder), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "kyverno-test.yaml" {
				for _, doc := range readDocuments(t, path) {
					c := &testCase{t: t, path: path}
					require.NoError(t, json.Unmarshal([]byte(doc), c), path)
					cases = append(cases, c)
				}
			}
			return err
		}))
	}
	return cases
}

// readDocuments returns the documents of a file or a folder, as JSON.
func readDocuments(t *testing.T, root string) (texts []string) {
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		docs, _ := engine.ParseFile(path, content) // The command line's tests are about broken files.
		for _, doc := range docs {
			texts = append(texts, string(doc.JSON()))
		}
		return err
	}))
	return texts
}

func (c *testCase) read(paths ...string) (texts []string) {
	for _, path := range paths {
		if path != "" {
			texts = append(texts, readDocuments(c.t, filepath.Join(filepath.Dir(c.path), path))...)
		}
	}
	return texts
}

func (c *testCase) decode(path string, target any) {
	for _, text := range c.read(path) {
		require.NoError(c.t, json.Unmarshal([]byte(text), target), c.path)
	}
}

func (c *testCase) encode(v any) string {
	text, err := json.Marshal(v)
	require.NoError(c.t, err)
	return string(text)
}

// calls returns an evaluation of all the case's objects for each operation that it names.
func (c *testCase) calls() (calls []panes) {
	c.decode(c.Variables, &c.Values)
	operations := map[string]bool{"CREATE": true}
	for _, r := range c.Results {
		operations[cmp.Or(r.Operation, "CREATE")] = true
	}
	variables := map[string]any{}
	for _, given := range c.Values.all() {
		maps.Copy(variables, given)
		if operation, _ := given["request.operation"].(string); slices.Contains([]string{"UPDATE", "DELETE", "CONNECT"}, operation) {
			operations[operation] = true
		}
	}
	join := func(texts []string) string { return strings.Join(texts, "\n---\n") }
	for _, operation := range slices.Sorted(maps.Keys(operations)) {
		calls = append(calls, panes{
			"call": "evaluate", "operation": operation, "policies": join(c.policies(variables)), "exceptions": join(c.read(c.Exceptions...)),
			"resources": join(c.objects()), "lookups": c.encode(c.lookups()), "user": c.user(),
		})
	}
	return calls
}

// user is nil if the case names none.
func (c *testCase) user() any {
	if c.UserInfo == "" {
		return nil
	}
	var user struct {
		Roles, ClusterRoles []string
		UserInfo            engine.UserInfo
	}
	c.decode(c.UserInfo, &user)
	return panes{"username": user.UserInfo.Username, "groups": user.UserInfo.Groups, "roles": user.Roles, "clusterRoles": user.ClusterRoles}
}

func (v *values) all() []map[string]any {
	all := []map[string]any{v.GlobalValues}
	for _, policy := range v.Policies {
		for _, entry := range slices.Concat(policy.Resources, policy.Rules) {
			all = append(all, entry.Values)
		}
	}
	return all
}

// policies writes the values into the context entries that they stand in for, since the page takes no values.
func (c *testCase) policies(variables map[string]any) []string {
	given := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		setPath(given, strings.Split(key, "."), variables[key])
	}
	texts := c.read(c.Policies...)
	for i, text := range texts {
		var policy any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(c.t, decoder.Decode(&policy))
		replaceEntries(policy, given)
		texts[i] = c.encode(policy)
	}
	return texts
}

func setPath(tree map[string]any, path []string, value any) {
	if len(path) == 1 {
		tree[path[0]] = value
		return
	}
	child, isObject := tree[path[0]].(map[string]any)
	if !isObject {
		child = map[string]any{}
		tree[path[0]] = child
	}
	setPath(child, path[1:], value)
}

func replaceEntries(tree any, given map[string]any) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			replaceEntries(item, given)
		}
	case map[string]any:
		for _, member := range node {
			replaceEntries(member, given)
		}
		entries, _ := node["context"].([]any)
		for i, entry := range entries {
			fields, _ := entry.(map[string]any)
			name, _ := fields["name"].(string)
			if value, isGiven := given[name]; isGiven {
				entries[i] = map[string]any{"name": name, "variable": map[string]any{"value": value}}
			}
		}
	}
}

func (c *testCase) objects() []string {
	paths := slices.Concat(c.Resources, c.TargetResources, c.ParamResources)
	for _, r := range c.Results {
		if !slices.Contains(paths, r.CloneSourceResource) {
			paths = append(paths, r.CloneSourceResource)
		}
	}
	texts := c.read(paths...)
	for _, path := range append(c.ClusterResources, c.Context) {
		var file struct {
			Spec struct {
				CRDs      []string
				Resources []json.RawMessage
			}
		}
		c.decode(path, &file)
		texts = append(texts, c.read(file.Spec.CRDs...)...)
		for _, object := range file.Spec.Resources {
			texts = append(texts, string(object))
		}
	}
	namespaces := slices.Clone(c.Values.NamespaceSelector)
	for _, namespace := range c.Values.Namespaces {
		namespaces = append(namespaces, namespace.Metadata)
	}
	for _, metadata := range namespaces {
		texts = append(texts, c.encode(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
	}
	return texts
}

func (c *testCase) lookups() (items []map[string]any) {
	for _, mock := range c.APICallResponses {
		for _, queryType := range []string{"apiCall", "service"} {
			items = append(items, map[string]any{"type": queryType, "url": mock.URL + mock.URLPath, "method": mock.Method, "answer": mock.Response.Body})
		}
	}
	for _, mock := range c.GlobalContextEntries {
		items = append(items, map[string]any{"type": "globalContext", "name": mock.Name, "answer": mock.Data})
	}
	return items
}
