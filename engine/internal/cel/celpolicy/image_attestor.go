package celpolicy

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/run/eval"
	"github.com/stile-policy/stile/engine/internal/verify/attestor"
	"github.com/stile-policy/stile/engine/internal/verify/imageset"
)

// namedAttestor is one of an ImageValidatingPolicy's attestors.
type namedAttestor struct {
	name    string
	written value.Value
	// text is what the host is asked with, unless there are expressions to evaluate first.
	text        string
	expressions []attestorExpression
}

type attestorExpression struct {
	pointer    string // within the attestor
	expression *celexpr.Expression
}

// attestorFields gives the members of each object in an attestor, by the key that it stands under.
var attestorFields = map[string]string{
	"cosign": "key keyless certificate source ctlog tuf annotations trustedRoot", "notary": "certs tsaCerts",
	"key": "data expression kms hashAlgorithm", "certificate": "cert certChain", "keyless": "identities roots additionalExtensions",
	"identities": "issuer issuerRegExp subject subjectRegExp subjectExpression",
	"source":     "repository PullSecrets tagPrefix", "PullSecrets": "name", "tuf": "root mirror", "root": "path data",
	"ctlog": "url rekorPubKey ctLogPubKey tsaCertChain insecureIgnoreTlog insecureIgnoreSCT",
	"cert":  "value expression", "certChain": "value expression", "certs": "value expression", "tsaCerts": "value expression",
	"trustedRoot": "value expression",
}

func compileAttestor(scope *celexpr.Scope, n cursor.Node, namespace string) namedAttestor {
	a, problems := namedAttestor{written: n.Value}, n.Report().Count()
	n.Allow("name", "cosign", "notary")
	kind := n.Choice("cosign", "notary")
	if kind.Key() == "cosign" {
		warnIfOpen(kind.Choice("key", "keyless", "certificate"))
	}
	if kind.IsSet() {
		a.compileField(scope, kind, kind.Key(), n.Pointer())
	}
	hasErrors := n.Report().Count() > problems && n.Report().Failed()
	if a.expressions != nil || hasErrors {
		return a
	}
	var err error
	a.text, err = attestor.OfPolicy(a.written, namespace)
	if err != nil {
		kind.Errorf("%v", err)
	}
	n.Keep(len(a.text))
	return a
}

// compileField checks a field by its key, and compiles its expressions. root is the attestor's pointer.
func (a *namedAttestor) compileField(scope *celexpr.Scope, n cursor.Node, key, root string) {
	switch {
	case key == "annotations" || key == "additionalExtensions":
		for _, member := range n.Members() {
			_ = member.String()
		}
	case key == n.Key() && (key == "identities" || key == "PullSecrets"):
		for _, item := range n.Items() {
			a.compileField(scope, item.Required(), key, root)
		}
	case attestorFields[key] != "":
		fields := strings.Fields(attestorFields[key])
		if !n.Allow(fields...) {
			return
		}
		for _, field := range fields {
			a.compileField(scope, n.Field(field), field, root)
		}
	case key == "data":
		attestor.CheckKeys(n)
	case strings.HasPrefix(key, "insecure"):
		n.Bool(false)
	case (key == "expression" || key == "subjectExpression") && n.IsSet():
		a.expressions = append(a.expressions, attestorExpression{strings.TrimPrefix(n.Pointer(), root), scope.Compile(n, celexpr.String)})
	default:
		_ = n.String()
	}
}

func warnIfOpen(signer cursor.Node) {
	if signer.Key() != "keyless" || signer.Value.Get("roots").Str() != "" || signer.Value.Get("additionalExtensions").Len() > 0 {
		return
	}
	identities := signer.Value.Get("identities").Items()
	isOpen := len(identities) == 0
	for _, identity := range identities {
		isOpen = isOpen || identity.Get("subject").Str()+identity.Get("subjectRegExp").Str()+identity.Get("subjectExpression").Str() == ""
	}
	if isOpen {
		signer.Warnf("this names no subject, so anyone's signature counts").Suggest("give each of identities a subject and an issuer")
	}
}

func (a *namedAttestor) isNotary() bool { return !a.written.Get("notary").IsNil() }

// evaluate gives the text of an attestor that has expressions.
func (a *namedAttestor) evaluate(s eval.Session, f *celexpr.Frame) (string, error) {
	written := a.written
	for _, x := range a.expressions {
		text, err := f.String(x.expression)
		if err != nil {
			return "", &expressionError{x.expression, err}
		}
		written = imageset.Replace(s.Env().Arena, written, x.pointer, value.OfString(text))
	}
	if !s.Meter().Traverse(written) {
		return "", s.Meter().Err()
	}
	return attestor.OfPolicy(written, s.Policy().ID.Namespace)
}
