package consolidate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// groupFiles are where a group goes. Without constants, Constants and Values are "".
type groupFiles struct {
	Policy    string `json:"policy"`
	Constants string `json:"constants,omitempty"`
	Values    string `json:"values,omitempty"`
	// Replaces has a line of kubectl's arguments for each old policy.
	Replaces string `json:"replaces"`
}

// filesIn names the group's files in a folder.
func (g *Group) filesIn(dir string) groupFiles {
	// No policy's name has "_", so two groups cannot meet in a file.
	base := filepath.Join(dir, strings.NewReplacer("/", "-", `\`, "-").Replace(g.Name))
	names := groupFiles{Policy: base + ".yaml", Replaces: base + "_replaces.txt"}
	if g.ConfigMaps != nil {
		names.Constants, names.Values = base+"_constants.yaml", base+"_values.txt" // kubectl must not take the second for a manifest.
	}
	return names
}

// Write writes nothing if a file is there with other content.
func (p *Plan) Write(dir string) error {
	contents := map[string][]byte{}
	for _, g := range p.Groups {
		names := g.filesIn(dir)
		for path, objects := range map[string][][]byte{names.Policy: {g.Policy}, names.Constants: g.ConfigMaps} {
			for _, object := range objects {
				text, err := formats.ToYAML(object)
				if err != nil {
					return err
				}
				contents[path] = append(append(contents[path], "---\n"...), text...)
			}
		}
		if g.Values != nil {
			contents[names.Values] = g.Values
		}
		for _, id := range g.Replaces {
			line := fmt.Sprintf("%s.kyverno.io/%s", strings.ToLower(id.Kind), id.Name)
			if id.Namespace != "" {
				line += " --namespace " + id.Namespace
			}
			contents[names.Replaces] = append(contents[names.Replaces], line+"\n"...)
		}
	}
	paths := slices.Sorted(maps.Keys(contents))
	for _, path := range paths {
		if old, err := os.ReadFile(path); err == nil && !bytes.Equal(old, contents[path]) {
			return fmt.Errorf("%s is already there, with other content: remove it, or choose another --output", path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range paths {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := files.Write(path, contents[path], 0o644); err != nil {
			return err
		}
	}
	return nil
}
