package attestor

import (
	"cmp"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// NamespaceOf gives the namespace of the policy that n is in, or "" if it is the cluster's.
func NamespaceOf(n cursor.Node) string {
	for parent, ok := n.Parent(); ok; parent, ok = n.Parent() {
		n = parent
	}
	switch n.Value.Get("kind").Str() {
	case "Policy", "CleanupPolicy", "NamespacedImageValidatingPolicy":
		return cmp.Or(n.Field("metadata").Field("namespace").String(), "default")
	}
	return ""
}

// CheckCredentials checks the fields of imageRegistryCredentials, or of an ImageValidatingPolicy's credentials.
func CheckCredentials(n cursor.Node) {
	n.Allow("allowInsecureRegistry", "providers", "secrets")
	n.Field("allowInsecureRegistry").Bool(false)
	n.Field("secrets").Strings()
	for _, provider := range n.Field("providers").Items() {
		provider.OneOf("default", "amazon", "azure", "github", "google")
	}
	if n.Value.Get("providers").Len() > 0 && NamespaceOf(n) != "" {
		n.Field("providers").Warnf("a namespaced policy cannot use Stile's own identity, so these providers are not asked").Suggest("name a Secret under secrets")
	}
}

// Credentials gives the JSON of an images.Credentials, or "" if there are none.
func Credentials(written value.Value, namespace string) (string, error) {
	b := builder{namespace: namespace}
	var secrets []value.Value
	for _, name := range written.Get("secrets").Items() {
		secrets = append(secrets, b.secret(name.Str()))
	}
	b.set("secrets", value.OfItems(secrets))
	if namespace == "" {
		b.set("providers", written.Get("providers"))
	}
	b.set("allowInsecure", written.Get("allowInsecureRegistry"))
	if b.members == nil {
		return "", nil
	}
	return b.done()
}
