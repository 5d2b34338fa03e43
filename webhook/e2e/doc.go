// Package e2e tests the stile binary behind a real kube-apiserver. Run it with `make e2e`.
package e2e
