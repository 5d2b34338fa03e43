// Package attestor turns a policy's attestors and credentials into the JSON that a host is asked with.
// Package engine/images defines that JSON.
package attestor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// builder makes an images.Attestor, and keeps the first thing that is wrong with it.
type builder struct {
	// namespace is the policy's, or "".
	namespace string
	members   []value.Member
	err       error
}

func (b *builder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

// set leaves out what is empty or false, so that equal attestors have equal text.
func (b *builder) set(name string, v value.Value) {
	if v.IsTrue() || v.Str() != "" || (v.IsContainer() && v.Len() > 0) {
		b.members = append(b.members, value.Member{Key: name, Value: v})
	}
}

// text reads a field that a variable may have filled with anything.
func (b *builder) text(holder value.Value, key string) string {
	v := holder.Get(key)
	if v.Exists() && v.Kind() != value.String {
		b.fail("%s must be a string, not %s", key, v.Kind())
	}
	return v.Str()
}

// restriction is text for a field whose absence accepts more. A variable that came out empty must not do that.
func (b *builder) restriction(holder value.Value, key string) string {
	text := b.text(holder, key)
	if holder.Get(key).Exists() && text == "" {
		b.fail("%s is empty", key)
	}
	return text
}

// copyText sets name to the text under a key of holder.
func (b *builder) copyText(name string, holder value.Value, key string) {
	b.set(name, value.OfString(b.text(holder, key)))
}

func (b *builder) copyRestriction(name string, holder value.Value, key string) {
	b.set(name, value.OfString(b.restriction(holder, key)))
}

func (b *builder) copyTexts(name string, object value.Value) {
	for _, member := range object.Members() {
		b.text(object, member.Key)
	}
	b.set(name, object)
}

func (b *builder) done() (string, error) {
	return string(value.AppendJSON(nil, value.OfMembers(b.members))), b.err
}

var kmsSchemes = []string{"awskms", "azurekms", "gcpkms", "hashivault"}

// setKey takes a key in any of the forms that cosign names one by, but for a file.
func (b *builder) setKey(text string) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	switch {
	case strings.Contains(text, pemStart):
		b.set("key", value.OfString(text))
	case scheme == "k8s":
		b.set("keySecret", b.secret(rest))
	case !slices.Contains(kmsSchemes, scheme):
		b.fail("a key must be in PEM, or start with one of k8s://, %s://", strings.Join(kmsSchemes, "://, "))
	case b.namespace != "":
		b.fail("a namespaced policy cannot use a KMS, which would be asked with Stile's own identity")
	default:
		b.set("kms", value.OfString(strings.TrimSpace(text)))
	}
}

func (b *builder) setHash(name string) {
	switch name = strings.ToLower(name); name {
	case "", "sha256":
	case "sha224", "sha384", "sha512":
		b.set("hash", value.OfString(name))
	default:
		b.fail("the algorithm %q is not sha224, sha256, sha384 or sha512", name)
	}
}

// secret reads "name" or "namespace/name", and confines a namespaced policy.
func (b *builder) secret(written string) value.Value {
	namespace, name, hasNamespace := strings.Cut(written, "/")
	if !hasNamespace {
		namespace, name = "", written
	}
	if !isName(name) || (namespace != "" && !isName(namespace)) {
		b.fail("%.100q is not the name of a Secret", written)
	}
	if b.namespace != "" && namespace != "" && namespace != b.namespace {
		b.fail("the Secret %s is not in the policy's own namespace, %s", written, b.namespace)
	}
	if b.namespace != "" {
		namespace = b.namespace
	}
	var named builder
	named.set("namespace", value.OfString(namespace))
	named.set("name", value.OfString(name))
	return value.OfMembers(named.members)
}

// isName accepts nothing that could change the path of an API call.
func isName(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" && strings.Trim(text, ".") != ""
}

// setCertificates requires one of the two.
func (b *builder) setCertificates(certificate, chain string) {
	if certificate+chain == "" {
		b.fail("the attestor has no certificate")
	}
	b.set("certificate", value.OfString(certificate))
	b.set("certificateChain", value.OfString(chain))
}
