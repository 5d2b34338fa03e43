// Package incluster tests `stile serve` on a real control plane, under the
// chart's ServiceAccount. Its tests need the build tag e2e.
package incluster
