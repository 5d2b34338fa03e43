package install

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"github.com/stile-policy/stile/webhook/chart"
)

// Release is Helm's .Release.
type Release struct {
	Name, Namespace string
}

// chartFiles is Helm's .Files.
type chartFiles struct{}

// Get returns a file of the chart.
func (chartFiles) Get(name string) (string, error) {
	text, err := chart.Files.ReadFile(path.Join("stile", name))
	return string(text), err
}

// Manifests renders the chart as `helm template` does. Files go by name, which
// puts the Namespace first and the Deployment last. Those in templates/live
// give nothing without a cluster, so they are left out.
func Manifests(release Release, values Values) ([]byte, error) {
	if err := values.check(); err != nil {
		return nil, err
	}
	templates := template.New("chart").Option("missingkey=zero")
	if _, err := templates.Funcs(functions(templates)).ParseFS(chart.Files, "stile/templates/*.*"); err != nil {
		return nil, err
	}
	files, err := fs.Glob(chart.Files, "stile/templates/*.yaml")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, file := range files {
		var text strings.Builder
		err := templates.ExecuteTemplate(&text, path.Base(file), map[string]any{"Release": release, "Values": values, "Files": chartFiles{}})
		if refused, ok := errors.AsType[refusal](err); ok {
			return nil, refused
		} else if err != nil {
			return nil, err
		}
		if documents := strings.TrimSpace(text.String()); documents != "" {
			out.WriteString("---\n" + documents + "\n")
		}
	}
	return out.Bytes(), nil
}
