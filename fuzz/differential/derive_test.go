//go:build e2e

package differential

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/stile-policy/stile/engine"
)

const (
	batchSize = 200
	// unknownVersion is a version for which kyverno has no Go type. It reads such
	// a resource whatever the types of its fields.
	unknownVersion = "v9"
)

// sample is one request of a batch. Its name is unique there.
type sample struct {
	name      string
	operation engine.Operation
	object    object
	old       object // for an update
	variables object // by dotted keys, as in a values file
	// hasEmptyForAbsent shows Stile an empty object where the operation has none, as Kyverno shows one to CEL.
	hasEmptyForAbsent bool
}

type deriver struct {
	*rand.Rand
	*vocabulary
	subject *subject
}

// derive returns a batch: some of the test resources as they are, then changed ones.
func derive(s *subject, seed uint64, size int) []*sample {
	name := fnv.New64()
	name.Write([]byte(s.name))
	d := deriver{rand.New(rand.NewPCG(seed, name.Sum64())), newVocabulary(s), s}
	var batch []*sample
	taken := map[string]bool{}
	for i := 0; len(batch) < size && i < 100*size; i++ {
		from := pick(d.Rand, s.seeds)
		if i < min(len(s.seeds), size/10) {
			from = s.seeds[i]
		}
		next := &sample{object: clone(from), operation: engine.Create, variables: s.variablesOf(metadataOf(from)["name"])}
		if i >= min(len(s.seeds), size/10) {
			d.vary(next)
		}
		if s.operation != "" {
			next.operation = s.operation
		}
		if !d.makeReadable(next.object) {
			continue
		}
		if next.name = metadataOf(next.object)["name"].(string); taken[next.name] {
			next.name = fmt.Sprintf("%s-%d", next.name, i)
		}
		metadataOf(next.object)["name"], taken[next.name] = next.name, true
		if s.operation == engine.Update {
			next.old = clone(next.object) // as the command makes it
		} else if next.operation == engine.Update {
			next.old = oldObject(next.object, from)
		}
		batch = append(batch, next)
	}
	return batch
}

// variablesOf returns what the test's values file gives a resource, apart from
// the request, which the batch decides.
func (s *subject) variablesOf(name any) object {
	variables := object{}
	for _, policy := range s.values.Policies {
		for _, resource := range policy.Resources {
			if resource.Name == name {
				maps.Copy(variables, withoutRequest(resource.Values))
			}
		}
	}
	return variables
}

func withoutRequest(variables object) object {
	rest := maps.Clone(variables)
	maps.DeleteFunc(rest, func(key string, _ any) bool { return strings.HasPrefix(key, "request.") })
	return rest
}

// oldObject is the test resource laid over the changed one, since a values
// file can add to the old object but take nothing from it.
func oldObject(changed, original object) object {
	old := clone(changed)
	overlay(old, clone(original))
	old["apiVersion"] = changed["apiVersion"]
	for _, key := range []string{"name", "namespace"} {
		metadataOf(old)[key] = metadataOf(changed)[key]
	}
	return old
}

func overlay(below, above object) {
	for key, value := range above {
		inner, isObject := value.(object)
		if existing, ok := below[key].(object); ok && isObject {
			overlay(existing, inner)
		} else if value != nil {
			below[key] = value
		}
	}
}

func (d deriver) vary(s *sample) {
	for range 1 + d.IntN(3) {
		d.change(s.object)
	}
	if d.IntN(10) == 0 {
		if namespace, ok := d.scalar().(string); ok && word.FindString(namespace) == namespace {
			metadataOf(s.object)["namespace"] = namespace
		}
	}
	asksForIt := func(operation engine.Operation) bool {
		return strings.Contains(string(d.subject.text), string(operation))
	}
	switch roll := d.IntN(20); {
	case roll < 2 || roll < 7 && asksForIt(engine.Update):
		s.operation = engine.Update
	case d.subject.has(engine.RuleMutate) || d.subject.has(engine.RuleMutateExisting) || d.subject.has(engine.RuleGenerate):
		// The command runs such rules on the empty new object of a DELETE, and errs or panics.
	case roll == 19 || roll > 16 && asksForIt(engine.Delete):
		s.operation = engine.Delete
	}
}

// change drops, retypes or changes one field, most often one that the policy names.
func (d deriver) change(root object) {
	all := slices.DeleteFunc(places(root), func(p place) bool {
		return p.depth == 1 && (p.key == "apiVersion" || p.key == "kind") ||
			p.depth == 2 && p.owner == "metadata" && (p.key == "name" || p.key == "namespace")
	})
	aimed := slices.DeleteFunc(slices.Clone(all), func(p place) bool { return !d.mentions(p.key) })
	if len(aimed) > 0 && d.IntN(5) > 0 {
		all = aimed
	}
	p := pick(d.Rand, all)
	if other := pick(d.Rand, all); other.depth > p.depth {
		p = other // A change near the root mostly hides what the policy reads.
	}
	switch roll := d.IntN(10); {
	case roll >= 4 || p.depth == 1 && p.key == "metadata":
		p.set(d.changed(p))
	case roll >= 2:
		p.drop()
	default:
		p.set(d.retyped(p.get()))
	}
}

func (d deriver) retyped(v any) any {
	choices := []any{nil, nil, object{}, []any{}, "", 0.0, true, []any{v}}
	switch v := v.(type) {
	case string:
		var parsed any
		if json.Unmarshal([]byte(v), &parsed) == nil {
			choices = append(choices, parsed, parsed, parsed)
		}
	case float64, bool:
		text := string(encode(v))
		choices = append(choices, text, text, text)
	case []any:
		choices = append(choices, []any{}, append(v, nil))
	case object:
		choices = append(choices, object{}, object{})
	}
	return pick(d.Rand, choices)
}

// changed returns another value, as a rule of the same type.
func (d deriver) changed(p place) any {
	if known := d.values[p.key]; p.step == p.key && p.depth > 1 && len(known) > 0 && d.IntN(3) == 0 {
		return clone(pick(d.Rand, known))
	}
	switch v := p.get().(type) {
	case object:
		added := member{fmt.Sprint(d.scalar()), fmt.Sprint(d.scalar())}
		known := slices.DeleteFunc(slices.Clone(d.members[p.key]), func(m member) bool { _, has := v[m.key]; return has })
		if len(known) > 0 && d.IntN(5) > 0 {
			added = pick(d.Rand, known)
		}
		v[added.key] = clone(added.value)
		return v
	case []any:
		return d.extended(v, p.key)
	case bool:
		return !v
	case float64:
		return pick(d.Rand, []any{v + 1, v - 1, v * 1000, -v, 0.0, 1.0, v + 0.5, d.scalar()})
	case string:
		other := fmt.Sprint(d.scalar())
		return pick(d.Rand, []string{other, other, other, v + other, other + "/" + v, strings.ToUpper(v), strings.ToValidUTF8(v[:len(v)/2], "")})
	}
	return d.scalar()
}

// extended adds an item at any position: one of the list's own, or of a list with the same key.
func (d deriver) extended(list []any, key string) []any {
	donor := list
	if known := d.values[key]; len(known) > 0 && d.IntN(3) > 0 {
		donor, _ = pick(d.Rand, known).([]any)
	}
	item := d.scalar()
	if len(donor) > 0 {
		switch donated := clone(pick(d.Rand, donor)).(type) {
		case object:
			if name, ok := donated["name"].(string); ok {
				donated["name"] = fmt.Sprintf("%s%d", name, len(list))
			}
			item = donated
		default:
			item = pick(d.Rand, []any{donated, item})
		}
	}
	return slices.Insert(list, d.IntN(len(list)+1), item)
}

var commonScalars = []any{"", "*", "0", "1", "true", "false", "100m", "1.5", "2Gi", "1024Mi", "1h", "50%", "a b", "x", "default", "kube-system", 0.0, 1.0, 65535.0}

func (d deriver) scalar() any {
	if len(d.literals) > 0 && d.IntN(3) > 0 {
		return pick(d.Rand, d.literals)
	}
	return pick(d.Rand, commonScalars)
}

// strictCodecs refuse an unknown field. The API server drops one before admission, and an ApplyConfiguration counts on that.
var strictCodecs = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict)

// makeReadable gives a resource the defaults that the kyverno command would, so
// that both sides judge the same object. It is false if that cannot be done.
func (d deriver) makeReadable(o object) bool {
	for _, p := range places(o) {
		if p.get() == nil && p.step == p.key && slices.Contains([]string{"annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData"}, p.key) {
			p.set(object{})
		}
	}
	// The API server sends no null in a built-in kind. The command drops some, and stumbles on the others.
	hasNull := slices.ContainsFunc(places(o), func(p place) bool { return p.get() == nil })
	if !hasValidMetadata(o) || hasNull && d.subject.usesCEL() {
		return false
	}
	if namespace, _ := metadataOf(o)["namespace"].(string); namespace == "" {
		metadataOf(o)["namespace"] = "default"
	}
	codecs := scheme.Codecs
	if d.subject.usesCEL() {
		codecs = strictCodecs
	}
	if _, _, err := codecs.UniversalDeserializer().Decode(encode(o), nil, nil); err == nil || runtime.IsNotRegisteredError(err) {
		return true
	}
	group := o["apiVersion"].(string)
	o["apiVersion"] = group[:strings.LastIndex(group, "/")+1] + unknownVersion
	// Lists merge by the schema of a version, so a mutation needs the real one. A policy in CEL names its version.
	return !d.subject.has(engine.RuleMutate) && !d.subject.usesCEL()
}

// hasValidMetadata checks what the API server does for every kind, before admission.
func hasValidMetadata(o object) bool {
	var partial metav1.PartialObjectMetadata
	return json.Unmarshal(encode(o), &partial) == nil && partial.Name != "" && !strings.Contains(partial.Name, "/")
}

func metadataOf(o object) object { return o["metadata"].(object) }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func clone[T any](v T) T {
	copied, _ := runtime.DeepCopyJSONValue(v).(T)
	return copied
}
