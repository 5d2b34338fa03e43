package offline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
	"github.com/stile-policy/stile/webhook/internal/k8s/apipath"
)

// get answers a GET of the API server from the cluster's objects.
func (c *Cluster) get(address string) (engine.Data, error) {
	rawPath, rawQuery, _ := strings.Cut(address, "?")
	path, ok := apipath.Parse(rawPath)
	isScale := !ok && strings.HasSuffix(rawPath, "/scale")
	if isScale {
		path, ok = apipath.Parse(strings.TrimSuffix(rawPath, "/scale"))
	}
	if !ok || (isScale && path.Name == "") {
		return engine.Data{}, c.missing("that path")
	}
	found := distinct(c.Objects, func(object *Resource) bool {
		id := object.ID
		return object != c.unborn && id.APIVersion == path.APIVersion && c.pluralOf(id) == path.Resource && (path.Name == "" || id.Name == path.Name) &&
			(id.Namespace == path.Namespace || path.Namespace == "" && path.Name == "")
	})
	switch {
	case len(found) == 0 && (path.Name != "" || !c.Complete):
		return engine.Data{}, c.missing("it")
	case isScale:
		return c.scaleOf(found[0])
	case path.Name != "":
		return engine.ParseData(found[0].JSON)
	}
	kind := "List"
	if len(found) > 0 {
		kind = found[0].ID.Kind + kind
	}
	found, err := selectBy(found, rawQuery)
	if err != nil {
		return engine.Data{}, err
	}
	slices.SortFunc(found, func(a, b *Resource) int {
		return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	return toData(map[string]any{"apiVersion": path.APIVersion, "kind": kind, "metadata": struct{}{}, "items": json.RawMessage(listOf(found))})
}

// pluralOf takes a kind's plural from its CRD, or else from English.
func (c *Cluster) pluralOf(id ResourceID) string {
	if d := c.definitionOf(id.APIVersion, id.Kind, ""); d != nil && d.resource != "" {
		return d.resource
	}
	if plural := c.kinds[id.groupKind()].plural; plural != "" {
		return plural
	}
	name := strings.ToLower(id.Kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	switch {
	case name == "endpoints":
		return name
	case endsIn("s", "x", "ch", "sh"):
		return name + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

// selectBy applies the labelSelector and the fieldSelector of a URL's query.
func selectBy(objects []*Resource, rawQuery string) ([]*Resource, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, err
	}
	labels, labelsErr := parseSelector(query.Get("labelSelector"))
	fields, fieldsErr := parseSelector(query.Get("fieldSelector"))
	return slices.DeleteFunc(objects, func(object *Resource) bool {
		return slices.ContainsFunc(labels, func(r requirement) bool {
			value, has := object.labels()[r.key]
			return !r.holds(value, has)
		}) || slices.ContainsFunc(fields, func(r requirement) bool { return !r.holds(object.field(r.key), true) })
	}), cmp.Or(labelsErr, fieldsErr)
}

// field returns the scalar at a dotted path as text, or "".
func (r *Resource) field(path string) string {
	var value any
	if decode.JSON(r.JSON, &value) != nil {
		return ""
	}
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return ""
		}
	}
	return fmt.Sprint(value)
}

// requirement is one part of a selector. Without values it asks for the key alone.
type requirement struct {
	key     string
	values  []string
	negated bool
}

func (r requirement) holds(value string, has bool) bool {
	return r.negated != (has && (r.values == nil || slices.Contains(r.values, value)))
}

var requirementSyntax = sync.OnceValue(func() *regexp.Regexp {
	const word = `[^\s,=!()<>]`
	return regexp.MustCompile(`^\s*(?:!\s*(` + word + `+)|(` + word + `+)(?:\s*(!=|==?)\s*(` + word + `*)|\s+(in|notin)\s*\(([^()]*)\))?)\s*(?:,|$)`)
})

func parseSelector(text string) ([]requirement, error) {
	var all []requirement
	for text != "" {
		parts := requirementSyntax().FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a selector", text)
		}
		absent, key, operator, values := parts[1], parts[2], parts[3]+parts[5], parts[4]+parts[6]
		r := requirement{key: absent + key, negated: absent != "" || operator == "!=" || operator == "notin"}
		if operator != "" {
			r.values = strings.Split(strings.ReplaceAll(values, " ", ""), ",")
		}
		all, text = append(all, r), text[len(parts[0]):]
	}
	return all, nil
}
