package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/install"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// The sorts of target.
const (
	proposed  = "proposed"
	planned   = "planned"
	installed = "installed"
)

// target is a Stile, which is installed or rendered from values.
type target struct {
	// workloads has at least one.
	workloads []*workload
	settings  map[string]string
	// roles and bindings are those that installing it would add.
	roles    []role
	bindings []binding
}

// tree is a values file that is being written. Its leaves may be of any Go type.
type tree map[string]any

func (t tree) put(value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		next, isThere := t[key].(tree)
		if !isThere {
			next = tree{}
			t[key] = next
		}
		t = next
	}
	t[path[len(path)-1]] = value
}

// propose renders the values as they are written, which also holds them to the chart's schema.
func (c *check) propose(values tree) (*target, error) {
	text, err := yaml.Marshal(values)
	if err != nil {
		return nil, err
	}
	all, err := install.Defaults()
	if err == nil {
		err = all.Merge(text)
	}
	if err != nil {
		return nil, err
	}
	rendered, err := render(c.Release, all)
	if err == nil {
		c.Values = string(text)
	}
	return rendered, err
}

func isStile(c container) bool { return slices.Contains(slices.Concat(c.Command, c.Args), "serve") }

func render(release install.Release, values install.Values) (*target, error) {
	text, err := install.Manifests(release, values)
	if err != nil {
		return nil, err
	}
	docs, problems := engine.ParseFile("manifests", text)
	t, errs := new(target), []error{problems.Err()}
	for _, doc := range docs {
		switch doc.Kind() {
		case "Deployment":
			t.workloads = append(t.workloads, workloadOf(decoded[deployment](doc, &errs), isStile))
		case "ConfigMap":
			if doc.Name() == release.Name {
				t.settings = decoded[configMap](doc, &errs).Data
			}
		case "ClusterRole":
			t.roles = append(t.roles, decoded[role](doc, &errs))
		case "ClusterRoleBinding":
			t.bindings = append(t.bindings, decoded[binding](doc, &errs))
		}
	}
	return t, errors.Join(errs...)
}

func decoded[T any](doc engine.Document, errs *[]error) (object T) {
	*errs = append(*errs, json.Unmarshal(doc.JSON(), &object))
	return object
}

// chooseTarget prefers planned values to an installation, and that to the proposal. It is nil if it cannot be read.
func (c *check) chooseTarget(ctx context.Context, wanted *target) *target {
	if c.Planned != nil {
		c.Target = planned
		t, err := render(c.Release, c.Planned)
		if err != nil {
			c.say(Unchecked, ofInstallation, "--values", "%v", err)
			return nil
		}
		return t
	}
	t := new(target)
	for _, name := range []string{c.Release.Name, c.Release.Name + "-background"} {
		var d deployment
		err := c.Client.Get(ctx, deployments.Path(c.Release.Namespace, name), &d)
		if kube.IsAbsent(err) {
			continue
		}
		w := workloadOf(d, isStile)
		if err == nil && w == nil {
			err = errors.New("none of its containers runs stile serve")
		}
		if err != nil {
			c.cannotRead(ofInstallation, "Deployment "+c.Release.Namespace+"/"+name, err)
			return nil
		}
		t.workloads = append(t.workloads, w)
	}
	if t.workloads == nil {
		c.lookElsewhere()
		return wanted
	}
	c.Target = installed
	name := t.workloads[0].flags.last("config-map", c.Release.Name)
	var settings configMap
	err := c.Client.Get(ctx, kube.ConfigMaps.Path(c.Release.Namespace, name), &settings)
	if err != nil && !kube.IsAbsent(err) { // Without it, Stile has its defaults.
		c.cannotRead(ofSettings, "ConfigMap "+c.Release.Namespace+"/"+name, err)
		return nil
	}
	t.settings = settings.Data
	return t
}

// lookElsewhere keeps a Stile under another name from passing for none.
func (c *check) lookElsewhere() {
	if c.roles == nil {
		return
	}
	for _, b := range c.roles.bindings {
		release := b.Metadata.Labels[instanceLabel]
		if b.Metadata.Labels["app.kubernetes.io/name"] == "stile" && b.Metadata.Name == release+":core" && len(b.Subjects) > 0 {
			c.say(Unchecked, ofInstallation, "Deployment "+c.Release.Namespace+"/"+c.Release.Name,
				"it is absent, but the cluster has a Stile's roles: pass --namespace %s --name %s, or --values", b.Subjects[0].Namespace, release)
		}
	}
}
