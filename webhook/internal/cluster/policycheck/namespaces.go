package policycheck

import "slices"

// Namespaces lists namespaces by name, or all of them as "*".
type Namespaces []string

// Has reports whether namespace is listed.
func (n Namespaces) Has(namespace string) bool {
	return slices.Contains(n, "*") || slices.Contains(n, namespace)
}
