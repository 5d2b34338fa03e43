// Package install prints what Stile needs in a cluster, from the embedded Helm chart.
package install

import (
	"bytes"
	"io/fs"

	"github.com/stile-policy/stile/webhook/chart"
)

// CRDs returns every file in the chart's folder definitions, as one YAML stream.
func CRDs() ([]byte, error) { return joinFiles("stile/definitions/*.yaml") }

// OpenReportsCRDs returns those of openreports.io, which are installed only when they are asked for.
func OpenReportsCRDs() ([]byte, error) { return joinFiles("stile/definitions/openreports/*.yaml") }

func joinFiles(pattern string) ([]byte, error) {
	paths, err := fs.Glob(chart.Files, pattern)
	if err != nil {
		return nil, err
	}
	documents := make([][]byte, len(paths))
	for i, path := range paths {
		if documents[i], err = chart.Files.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
