// Package chart embeds the Helm chart, the one source of Stile's manifests and CRDs.
package chart

import "embed"

// Files has the chart in the folder "stile".
//
//go:embed all:stile
var Files embed.FS
