package engine_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const enginePath = "github.com/stile-policy/stile/engine"

// layers has every package of the module, lowest first. A package imports only
// those before it.
var layers = strings.Fields(`
	internal/value internal/wildcard internal/diag internal/trace internal/mergekeys internal/warm
	internal/quantity internal/image internal/intern internal/budget internal/rescan internal/plainyaml internal/source internal/jsonpatch internal/admission
	internal/jmespath internal/policy internal/template
	internal/match internal/pattern internal/condition internal/mutate internal/podsecurity
	internal/program internal/index internal/verdict internal/reply
	internal/compile internal/eval
	internal/schema internal/ssa internal/celexpr internal/celpolicy
	cel jmespath . lint`)

// isForbidden tells the imports that would tie the engine to a machine, a
// cluster or a log. net/url and net/netip only parse.
func isForbidden(imported string) bool {
	return imported != "net/url" && imported != "net/netip" && slices.ContainsFunc(
		[]string{"os", "net", "log", "syscall", "io/ioutil", "k8s.io", "github.com/kyverno", "github.com/stile-policy"},
		func(root string) bool { return strings.HasPrefix(imported+"/", root+"/") })
}

func TestImportsKeepToTheLayers(t *testing.T) {
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		layer := slices.Index(layers, path.Dir(file))
		if !assert.GreaterOrEqual(t, layer, 0, "give %s its place in layers", path.Dir(file)) {
			return nil
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if rest, own := strings.CutPrefix(imported+"/", enginePath+"/"); own {
				assert.Contains(t, layers[:layer], path.Clean(rest), "%s imports a package that is not below it", file)
			} else {
				isLibrary := path.Dir(file) == "internal/celexpr" && strings.HasPrefix(imported, "k8s.io/") // Kubernetes' CEL libraries
				assert.False(t, isForbidden(imported) && !isLibrary, "%s imports %s", file, imported)
			}
		}
		return nil
	}))
}
