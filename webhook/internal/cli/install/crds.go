// Package install prints what Stile needs in a cluster, from the embedded Helm chart.
package install

import (
	"bytes"
	"io/fs"

	"github.com/stile-policy/stile/webhook/chart"
)

// CRDs returns every file in the chart's folder definitions, as one YAML stream.
func CRDs() ([]byte, error) {
	paths, err := fs.Glob(chart.Files, "stile/definitions/*.yaml")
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
