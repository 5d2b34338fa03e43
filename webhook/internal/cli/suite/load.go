package suite

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// load reads every file that the manifest names, and returns what the evaluator needs.
func (c *caseRun) load(ctx context.Context, m *manifest) offline.Config {
	config := offline.Config{KeepOrder: true}
	// CRDs come first, because they say which kinds have a namespace.
	c.readAll(m.ClusterResources, "/clusterResources", func(path string) { c.ClusterResources(&config.Cluster, path, c.resolve) })
	c.readOptional(m.Context, "/context", func(path string) { c.Context(&config.Cluster, path) })
	c.Mocks(ctx, &config.Cluster, c.doc, m.Mocks, c.resolve)

	c.readAll(m.Policies, "/policies", func(path string) { c.policies = append(c.policies, c.Policies(path)...) })
	c.readAll(m.Exceptions, "/exceptions", func(path string) { config.Exceptions = append(config.Exceptions, c.Exceptions(path)...) })
	c.policies = c.Distinct(c.policies)
	config.Policies, config.Exceptions = c.policies, c.Distinct(config.Exceptions)

	c.loadResources(m)
	if given := slices.Concat(c.targets, c.triggers); config.Cluster.Complete {
		config.Cluster.Objects = append(config.Cluster.Objects, given...)
	} else {
		config.Cluster.Sources = given
	}

	c.readAll(m.ParamResources, "/paramResources", func(path string) { config.Cluster.Sources = append(config.Cluster.Sources, c.Resources(path)...) })
	if m.Values == nil {
		c.readOptional(m.Variables, "/variables", func(path string) { config.Values = c.Values(path) })
	} else if config.Values = *m.Values; m.Variables != "" {
		c.Warn(c.doc.Errorf("/variables", "variables is left out, because the test has values"))
	}
	c.readOptional(m.UserInfo, "/userinfo", func(path string) { config.User = c.User(path) })

	c.loadRowFiles(m.Results)
	return config
}

func (c *caseRun) loadResources(m *manifest) {
	c.byName, c.isTrigger, c.isTarget = map[string][]*offline.Resource{}, map[*offline.Resource]bool{}, map[offline.ResourceID]bool{}
	first := map[offline.ResourceID]*offline.Resource{}
	// Of resources that a row could not tell apart, the first counts.
	add := func(resource *offline.Resource) bool {
		earlier := first[resource.ID]
		if earlier == nil {
			first[resource.ID], c.byName[resource.ID.Name] = resource, append(c.byName[resource.ID.Name], resource)
		} else if !slices.Equal(earlier.JSON, resource.JSON) {
			c.Warn(resource.Doc.Errorf("/metadata/name", "%s is already defined at %s; this one is left out", resource.ID, earlier.Doc.Position("")))
		}
		return earlier == nil
	}
	addTriggers := func(resources []*offline.Resource) {
		for _, resource := range resources {
			if add(resource) {
				c.triggers, c.isTrigger[resource] = append(c.triggers, resource), true
			}
		}
	}
	c.readAll(m.Resources, "/resources", func(path string) { addTriggers(c.Resources(path)) })
	c.readOptional(m.JSONPayload, "/jsonPayload", func(path string) { addTriggers(c.Payloads(path, filepath.Base(path))) })
	c.readAll(m.JSONPayloads, "/jsonPayloads", func(path string) { addTriggers(c.Payloads(path, filepath.Base(path))) })
	c.readAll(m.TargetResources, "/targetResources", func(path string) {
		for _, resource := range c.Resources(path) {
			if c.isTarget[resource.ID] = true; add(resource) {
				c.targets = append(c.targets, resource)
			}
		}
	})
}

// resourceFile is a file of expected resources, or of clone sources.
type resourceFile struct {
	resources []*offline.Resource
	byID      map[offline.ResourceID]*offline.Resource
}

// find takes no namespace for "default": a file's resource of an unknown kind is
// given that one, and a generated resource is not.
func (f *resourceFile) find(id offline.ResourceID) *offline.Resource {
	found := f.byID[id]
	id.Namespace = cmp.Or(id.Namespace, "default")
	return cmp.Or(found, f.byID[id])
}

func (c *caseRun) loadRowFiles(rows []row) {
	c.files = map[string]*resourceFile{}
	cloneSources := map[[2]string]string{}
	for i := range rows {
		// A rule has one clone source, so later rows need not name it again.
		r, rule := &rows[i], [2]string{rows[i].Policy, rows[i].Rule}
		r.CloneSourceResource = cmp.Or(r.CloneSourceResource, cloneSources[rule])
		if cloneSources[rule] = r.CloneSourceResource; !c.Selector.choosesRow(*r) {
			continue
		}
		at := decode.Item("/results", i)
		c.loadRowFile(r.PatchedResources, at+"/patchedResources")
		c.loadRowFile(r.CloneSourceResource, at+"/cloneSourceResource")
		c.loadRowFile(r.GeneratedResource, at+"/generatedResource")
		for j, written := range r.GeneratedResources {
			if written == "" {
				c.Report(c.doc.Errorf(decode.Item(at+"/generatedResources", j), "this path is empty"))
			}
			c.loadRowFile(written, decode.Item(at+"/generatedResources", j))
		}
	}
}

func (c *caseRun) loadRowFile(written, pointer string) {
	if c.files[written] != nil {
		return
	}
	c.readOptional(written, pointer, func(path string) {
		file := &resourceFile{c.Resources(path), map[offline.ResourceID]*offline.Resource{}}
		for _, resource := range slices.Backward(file.resources) {
			file.byID[resource.ID] = resource
		}
		c.files[written] = file
	})
}

// resolve gives the path of a file that the manifest names.
func (c *caseRun) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(c.dir, path)
}

// readOptional calls load with a path that the manifest may have at pointer, and
// blames that place for a file that cannot be read.
func (c *caseRun) readOptional(path, pointer string, load func(path string)) {
	if path != "" {
		c.Blaming(c.doc, pointer, func() { load(c.resolve(path)) })
	}
}

func (c *caseRun) readAll(paths []string, pointer string, load func(path string)) {
	for i, path := range paths {
		c.Blaming(c.doc, decode.Item(pointer, i), func() { load(c.resolve(path)) })
	}
}
