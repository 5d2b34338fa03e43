// Package match compiles and evaluates a rule's match and exclude.
package match

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// Block is a match or an exclude. The nil Block matches nothing.
type Block struct {
	filters []filter
	all     bool
}

// filter holds if all that it sets does.
type filter struct {
	kinds      []Kind
	namespaces []string
	operations admission.Operation
	hasPod     bool // kinds names Pod, so a controller rule can stand in
	isEmpty    bool // nothing is said about the resource
	object     *objectFilter
	user       *userFilter
}

// objectFilter is the part of a filter that most rules lack.
type objectFilter struct {
	name              string
	names             []string
	annotations       []pair
	selector          *Selector
	namespaceSelector *Selector
	// selectsNamespaces lets every Namespace pass the namespaceSelector.
	selectsNamespaces bool
}

type userFilter struct {
	users, groups       []string
	roles, clusterRoles []string
}

var (
	filterFields   = []string{"resources", "subjects", "roles", "clusterRoles"}
	resourceFields = []string{"kinds", "name", "names", "namespaces", "operations", "annotations", "selector", "namespaceSelector"}
	shared         intern.WeakTable[Block]
)

// Compile compiles a block, and returns nil for a missing or empty one.
func Compile(n cursor.Node) *Block {
	return shared.Get(n.Value, func() (*Block, bool) {
		problems := n.Report().Count()
		block := compileBlock(n)
		if own := &n.Report().Own; block != nil {
			prefetch.Add(own, block)
			prefetch.AddSlice(own, block.filters)
			prefetch.AddSlice(own, block.filters[0].kinds)
			prefetch.AddSlice(own, block.filters[0].namespaces)
		}
		return block, n.Report().Count() == problems
	})
}

func compileBlock(n cursor.Node) *Block {
	if !n.Allow(append([]string{"any", "all"}, filterFields...)...) {
		return nil
	}
	bare, list := compileFilter(n), n.OptionalChoice("any", "all")
	hasBare := !bare.isEmpty || bare.user != nil
	if !list.IsSet() {
		if !hasBare {
			return nil
		}
		return &Block{filters: []filter{bare}}
	}
	if hasBare {
		list.Errorf("%q cannot be used together with resources, subjects or roles at the same level", list.Key()).
			Suggest("move them into an item of %s", list.Key())
	}
	block := &Block{all: list.Key() == "all"}
	for _, item := range list.Items() {
		item.Allow(filterFields...)
		block.filters = append(block.filters, compileFilter(item))
	}
	if block.filters == nil { // It is not a list, which has been reported.
		return nil
	}
	return block
}

func compileFilter(n cursor.Node) filter {
	resources := n.Field("resources")
	resources.Allow(resourceFields...)
	f := filter{
		namespaces: resources.Field("namespaces").Strings(),
		object:     compileObjectFilter(resources),
		user:       compileUserFilter(n),
	}
	if template.Varies(resources.Value) {
		refuseVariables(resources)
	}
	for _, item := range resources.Field("kinds").Items() {
		kind, ok := ParseKind(item.String())
		if !ok && item.Value.Kind() <= value.String {
			item.ValueErrorf("%q is not a kind", item.Value.Str()).Suggest("write Kind, version/Kind or group/version/Kind, with /subresource if you need one")
		}
		f.kinds, f.hasPod = append(f.kinds, kind), f.hasPod || kind.IsPod()
	}
	for _, item := range resources.Field("operations").Items() {
		f.operations |= admission.ParseOperation(item.Required().OneOf(admission.OperationNames...))
	}
	f.isEmpty = f.kinds == nil && f.namespaces == nil && f.operations == 0 && f.object == nil
	if f.operations == 0 {
		f.operations = admission.AnyOperation
	}
	return f
}

func refuseVariables(n cursor.Node) {
	for _, child := range n.Children() {
		refuseVariables(child)
	}
	if template.HasVariables(n.Value.Str()) {
		n.ValueErrorf("match and exclude cannot have variables").Suggest("test the variable in preconditions")
	}
}

func compileObjectFilter(resources cursor.Node) *objectFilter {
	f := &objectFilter{
		name:              resources.Field("name").String(),
		names:             resources.Field("names").Strings(),
		annotations:       compilePairs(resources.Field("annotations")),
		selector:          CompileSelector(resources.Field("selector")),
		namespaceSelector: CompileSelector(resources.Field("namespaceSelector")),
	}
	if f.name == "" && f.names == nil && f.annotations == nil && f.selector == nil && f.namespaceSelector == nil {
		return nil
	}
	return f
}

func compileUserFilter(n cursor.Node) *userFilter {
	f := &userFilter{roles: n.Field("roles").Strings(), clusterRoles: n.Field("clusterRoles").Strings()}
	subjects := n.Field("subjects").Items()
	for _, subject := range subjects {
		subject.Allow("kind", "name", "namespace", "apiGroup")
		name := subject.Field("name").Required().String()
		switch subject.Field("kind").Required().OneOf("User", "Group", "ServiceAccount") {
		case "User":
			f.users = append(f.users, name)
		case "Group":
			f.groups = append(f.groups, name)
		case "ServiceAccount":
			f.users = append(f.users, "system:serviceaccount:"+subject.Field("namespace").Required().String()+":"+name)
		}
	}
	if len(subjects) == 0 && f.roles == nil && f.clusterRoles == nil {
		return nil
	}
	return f
}

// any reports whether test holds for one of the block's filters.
func (b *Block) any(test func(filter) bool) bool {
	return b != nil && slices.ContainsFunc(b.filters, test)
}
