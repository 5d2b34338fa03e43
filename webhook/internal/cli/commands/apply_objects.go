package commands

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

// objectWriter writes each resource after its mutations, with the targets that it patched and the
// objects that it generated, where --stdin and --output say. They wait in spools until the results are out.
type objectWriter struct {
	path     string
	pipe     bool
	keepsAll bool

	piped, filed spool.File
	byFile       *spool.Groups[string]
	// err waits for write, so that the results are printed first.
	err error
}

func newObjectWriter(o *applyOutput, policies []*offline.Policy) *objectWriter {
	// As in Kyverno, --output has every resource if there are mutate rules, and else those that a mutation in CEL ran on.
	w := &objectWriter{path: o.path, pipe: o.pipe, keepsAll: slices.ContainsFunc(policies, (*offline.Policy).HasMutateRules)}
	w.byFile = spool.NewGroups[string](&w.filed)
	return w
}

func (w *objectWriter) close() {
	w.piped.Close()
	w.filed.Close()
}

func (w *objectWriter) add(outcome *offline.Outcome) {
	if w.err == nil && (w.pipe || w.path != "") {
		w.err = w.spool(outcome)
	}
}

func (w *objectWriter) spool(outcome *offline.Outcome) error {
	keepsResource := w.keepsAll || outcome.IsPinned || slices.ContainsFunc(outcome.Results, func(r offline.Result) bool {
		return r.Type == engine.RuleMutate || r.Type == engine.RuleMutateExisting
	})
	for _, product := range productsOf(outcome) {
		text, err := formats.ToYAML(product.object)
		if err != nil {
			return fmt.Errorf("%s: %w", outcome.Resource.Doc.Position(""), err)
		}
		text = append([]byte("---\n"), text...)
		if w.pipe {
			_, err = w.piped.Write(text)
		}
		if err == nil && w.path != "" && (keepsResource || !product.isResource) {
			err = w.byFile.Append(w.pathOf(product.name), text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *objectWriter) write(stdout io.Writer) error {
	if w.err != nil {
		return w.err
	}
	_, err := io.Copy(stdout, w.piped.Reader())
	if err != nil || w.path == "" {
		return err
	}
	return w.writeFiles()
}

// writeFiles leaves an empty folder or file if there is nothing to write, for the pipeline's next step to find.
func (w *objectWriter) writeFiles() error {
	folder, paths := w.path, slices.Sorted(w.byFile.Keys())
	if w.isOneFile() {
		folder, paths = filepath.Dir(w.path), []string{w.path}
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	for _, path := range paths {
		if err := files.WriteFrom(path, w.byFile.Reader(path), 0o600); err != nil { // It may hold a Secret.
			return err
		}
	}
	return nil
}

func (w *objectWriter) isOneFile() bool {
	extension := filepath.Ext(w.path)
	return extension == ".yaml" || extension == ".yml"
}

func (w *objectWriter) pathOf(name string) string {
	if w.isOneFile() {
		return w.path
	}
	return filepath.Join(w.path, url.PathEscape(name)+".yaml") // Escaped, so that no name leads out of the folder.
}

// product is an object to write, and the name of its file in a folder.
type product struct {
	name       string
	object     []byte
	isResource bool
}

func productsOf(outcome *offline.Outcome) []product {
	mutated := outcome.Resource.ID.Name + "-mutated"
	products := []product{{name: mutated, object: outcome.Object, isResource: true}}
	for _, result := range outcome.Results {
		if result.PatchedTarget != nil && result.Status == engine.StatusPass {
			products = append(products, product{name: mutated, object: result.PatchedTarget})
		}
		for _, object := range result.Generated {
			products = append(products, product{name: result.Policy.ID.Name + "-generated", object: object})
		}
	}
	return products
}
