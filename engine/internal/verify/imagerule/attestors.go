package imagerule

import (
	"cmp"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/verify/attestor"
)

// attestorSet needs count of its signers, or all if count is 0. Each key of an entry is a signer.
type attestorSet struct {
	count   int
	entries []entry
}

// entry is a nested set, or attestors, or else what gives them once its variables are known.
type entry struct {
	// path names it in a message, as Kyverno does.
	path              string
	nested            *attestorSet
	attestors         []string
	written, defaults template.Tree
}

// setCompiler compiles the attestors of one item of verifyImages.
type setCompiler struct {
	defaults  template.Tree
	namespace string
	isNotary  bool
}

func newSetCompiler(check cursor.Node) *setCompiler {
	defaults := value.EmptyObject
	for _, key := range [...]string{"type", "repository", "annotations"} {
		defaults = (*value.Arena)(nil).With(defaults, key, check.Value.Get(key))
	}
	checkFields(check, "repository")
	checkTexts(check.Field("annotations"))
	return &setCompiler{
		defaults:  template.CompileTree(check.Holding(withoutEmpty(defaults))),
		namespace: attestor.NamespaceOf(check),
		isNotary:  check.Field("type").OneOf("Cosign", "SigstoreBundle", "Notary") == "Notary",
	}
}

func (c *setCompiler) compileAll(n cursor.Node) (sets []attestorSet) {
	for _, item := range n.Items() {
		sets = append(sets, c.compileSet(item, ".attestors["+item.Key()+"]"))
	}
	return sets
}

func (c *setCompiler) compileSet(n cursor.Node, path string) (set attestorSet) {
	const most = 1 << 20
	n.Required().Allow("count", "entries")
	set.count = int(n.Field("count").Int(0, most))
	for _, item := range n.Field("entries").Items() {
		set.entries = append(set.entries, c.compileEntry(item, path+".entries["+item.Key()+"]"))
	}
	if set.entries == nil {
		n.Errorf(`%s needs "entries"`, n.Name())
	} else if set.count > len(set.entries) {
		n.Field("count").ClusterErrorf("count is more than the %d entries", len(set.entries)).Suggest("give each key an entry of its own")
	}
	return set
}

func (c *setCompiler) compileEntry(n cursor.Node, path string) (e entry) {
	if !n.Required().Allow("keys", "certificates", "keyless", "attestor", "annotations", "repository", "signatureAlgorithm") {
		return e
	}
	problems := n.Report().Count()
	signer := n.Choice("keys", "certificates", "keyless", "attestor")
	e.path = path + "." + signer.Key()
	if !n.Keep(len(e.path)) {
		return e
	}
	if signer.Key() == "attestor" {
		e.nested = new(c.compileSet(signer, e.path))
		return e
	}
	checkFields(n, "repository", "signatureAlgorithm")
	checkTexts(n.Field("annotations"))
	checkSigner(signer)
	if c.isNotary && signer.Key() != "certificates" {
		signer.Errorf("a Notary signature is verified with certificates, not %s", signer.Key())
	}
	if n.Report().Count() > problems && n.Report().Failed() {
		return e
	}
	return c.compileSigner(n, e)
}

// compileSigner reads an entry now if it has no variables.
func (c *setCompiler) compileSigner(n cursor.Node, e entry) entry {
	e.written, e.defaults = template.CompileTree(n.Holding(withoutEmpty(n.Value))), c.defaults
	written, isConstant := e.written.Constant()
	defaults, areConstant := e.defaults.Constant()
	if !isConstant || !areConstant {
		return e
	}
	// Each key is given all the rest of the entry.
	if !n.Keep(attestor.MostBytes(written, defaults)) {
		return e
	}
	attestors, err := attestor.OfEntry(written, defaults, c.namespace)
	if err != nil {
		n.Errorf("%v", err)
	}
	return entry{path: e.path, attestors: attestors}
}

// compileOlderFields makes an attestor of the fields that came before attestors.
func (c *setCompiler) compileOlderFields(check cursor.Node) []attestorSet {
	var heap *value.Arena
	checkFields(check, "key", "issuer", "subject", "roots")
	checkTexts(check.Field("additionalExtensions"))
	kind, signer := "keys", heap.With(value.EmptyObject, "publicKeys", check.Value.Get("key"))
	if check.Value.Get("key").Str() == "" {
		if check.Value.Get("issuer").Str()+check.Value.Get("subject").Str() == "" {
			return nil
		}
		kind, signer = "keyless", value.EmptyObject
		for _, key := range [...]string{"issuer", "subject", "roots", "additionalExtensions"} {
			signer = heap.With(signer, key, check.Value.Get(key))
		}
	}
	e := c.compileSigner(check.Holding(heap.With(value.EmptyObject, kind, signer)), entry{path: ".attestors[0].entries[0]." + kind})
	return []attestorSet{{entries: []entry{e}}}
}

func checkSigner(n cursor.Node) {
	own := map[string][]string{
		"keys": {"publicKeys", "kms", "signatureAlgorithm"}, "certificates": {"cert", "certChain"},
		"keyless": {"subject", "subjectRegExp", "issuer", "issuerRegExp", "roots"},
	}[n.Key()]
	structured := map[string][]string{"keys": {"secret"}, "keyless": {"additionalExtensions"}}[n.Key()]
	n.Allow(slices.Concat(own, structured, []string{"rekor", "ctlog"})...)
	checkFields(n, own...)
	attestor.CheckKeys(n.Field("publicKeys"))
	checkTexts(n.Field("additionalExtensions"))
	secret, rekor, ctlog := n.Field("secret"), n.Field("rekor"), n.Field("ctlog")
	secret.Allow("name", "namespace")
	checkFields(secret, "name", "namespace")
	rekor.Allow("url", "pubkey", "ignoreTlog")
	checkFields(rekor, "url", "pubkey")
	rekor.Field("ignoreTlog").Bool(false)
	ctlog.Allow("ignoreSCT", "pubkey", "tsaCertChain")
	checkFields(ctlog, "pubkey", "tsaCertChain")
	ctlog.Field("ignoreSCT").Bool(false)
	subject := cmp.Or(n.Value.Get("subject").Str(), n.Value.Get("subjectRegExp").Str(), n.Value.Get("roots").Str())
	if n.Key() == "keyless" && subject == "" && n.Value.Get("additionalExtensions").Len() == 0 {
		n.Warnf("this names no subject, so anyone's signature counts").Suggest("add subject and issuer")
	}
}

// checkFields reports those of the keys that hold something else than a string.
func checkFields(n cursor.Node, keys ...string) {
	for _, key := range keys {
		_ = n.Field(key).String()
	}
}

func checkTexts(object cursor.Node) {
	for _, member := range object.Members() {
		_ = member.String()
	}
}

// withoutEmpty drops the nulls and empty strings that were written, so that any which is left came from a variable.
func withoutEmpty(v value.Value) value.Value {
	if v.Kind() != value.Object {
		return v
	}
	members := []value.Member{}
	for _, member := range v.Members() {
		if member.Key != "annotations" && member.Key != "additionalExtensions" {
			member.Value = withoutEmpty(member.Value)
		}
		if !member.Value.IsNil() && (member.Value.Kind() != value.String || member.Value.Str() != "") {
			members = append(members, member)
		}
	}
	return value.OfMembers(members)
}

// signer is a set whose variables are known: an attestor, or else count of members.
type signer struct {
	path     string
	attestor string
	count    int
	members  []signer
}

// resolve gives a signer for each key of an entry or, as Kyverno does for attestations, only for its first.
func (set *attestorSet) resolve(s eval.Session, splitsKeys bool) (resolved signer, err error) {
	for i := range set.entries {
		e := &set.entries[i]
		if e.nested != nil {
			nested, err := e.nested.resolve(s, splitsKeys)
			if err != nil {
				return resolved, err
			}
			resolved.members = append(resolved.members, nested)
			continue
		}
		attestors, err := e.resolve(s)
		if err != nil {
			return resolved, err
		}
		if !splitsKeys {
			attestors = attestors[:1]
		}
		for _, text := range attestors {
			resolved.members = append(resolved.members, signer{path: e.path, attestor: text})
		}
	}
	resolved.count = cmp.Or(set.count, len(resolved.members))
	return resolved, nil
}

func (e *entry) resolve(s eval.Session) ([]string, error) {
	const stepsPerAttestor = 8
	if e.attestors != nil {
		s.Meter().Spend(stepsPerAttestor * len(e.attestors))
		return e.attestors, s.Meter().Err()
	}
	written, err := e.written.Eval(s.Env())
	defaults, defaultsErr := e.defaults.Eval(s.Env())
	if err := cmp.Or(err, defaultsErr); err != nil {
		return nil, err
	}
	if size := attestor.MostBytes(written, defaults); !s.Meter().Scan(size) || !s.Meter().Reserve(size) {
		return nil, s.Meter().Err()
	}
	return attestor.OfEntry(written, defaults, s.Policy().ID.Namespace)
}
