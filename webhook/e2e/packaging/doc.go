// Package packaging tests the chart and the commands of docs/operations.md and docs/migration.md, with
// real helm, kubectl and control plane. It needs the build tag e2e.
package packaging
