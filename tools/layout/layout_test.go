package layout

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

const project = "github.com/stile-policy/stile/"

// layers gives, for each folder, the others that its source may import. A folder stands for all that
// is in it, apart from what has a row of its own. Any module may import the engine's public packages.
var layers = map[string]string{
	"engine/internal/data":   "",
	"engine/internal/limit":  "data",
	"engine/internal/input":  "data",
	"engine/internal/k8s":    "data limit",
	"engine/internal/expr":   "data limit input k8s",
	"engine/internal/rule":   "data limit input k8s expr",
	"engine/internal/policy": "data limit input k8s expr rule",
	"engine/internal/run":    "data limit input k8s expr rule policy",
	"engine/internal/verify": "data limit input k8s expr rule policy run",
	"engine/internal/cel":    "data limit input k8s expr rule policy run verify",
	"engine":                 "data limit input k8s expr rule policy run",
	"engine/cel":             "policy cel engine images",
	"engine/images":          "data k8s policy verify engine",
	"engine/objects":         "data engine",

	"webhook/internal/base":            "",
	"webhook/internal/input":           "base",
	"webhook/internal/k8s":             "base input",
	"webhook/internal/images":          "base input k8s",
	"webhook/internal/serving":         "base input k8s",
	"webhook/internal/cluster":         "base input k8s images",
	"webhook/internal/background":      "base input k8s serving cluster",
	"webhook/internal/cluster/replica": "base input k8s images serving cluster background",
	"webhook/internal/cli":             "base input k8s images serving cluster chart",
	"webhook/internal/cli/commands":    "base input k8s images serving cluster background replica cli",
	"webhook/internal/testenv":         "input k8s",
	"webhook/chart":                    "",
	"webhook/cmd":                      "commands images",
	"webhook/conformance":              "testenv",
	"webhook/e2e":                      "",

	"bench/internal/input":   "",
	"bench/internal/figures": "",
	"bench/internal/drive":   "input figures",
	"bench/internal/suite":   "input figures drive",
	"bench":                  "input figures drive suite",

	"playground": "",
	"fuzz":       "",
	"tools":      "",
}

// repository is the root of the work tree.
var repository = os.DirFS("../..")

// imports gives what each Go file imports, by the file's path.
func imports(t *testing.T) map[string][]string {
	found := map[string][]string{}
	require.NoError(t, fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := file != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || slices.Contains([]string{"node_modules", "testdata", "bin"}, entry.Name())) {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(repository, file)
		require.NoError(t, err)
		parsed, err := parser.ParseFile(token.NewFileSet(), file, text, parser.ImportsOnly)
		require.NoError(t, err)
		found[file] = nil
		for _, spec := range parsed.Imports {
			found[file] = append(found[file], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	require.NotEmpty(t, found)
	return found
}

// layerOf gives the nearest folder that has a row, or "".
func layerOf(folder string) string {
	for ; folder != "."; folder = path.Dir(folder) {
		if _, hasRow := layers[folder]; hasRow {
			return folder
		}
	}
	return ""
}

func moduleOf(folder string) string { return strings.Split(folder, "/")[0] }

func isIn(name, root string) bool { return strings.HasPrefix(name+"/", root+"/") }

func TestImportsKeepToTheLayers(t *testing.T) {
	for file, imported := range imports(t) {
		own := layerOf(path.Dir(file))
		if !assert.NotEmpty(t, own, "give %s a layer", path.Dir(file)) {
			continue
		}
		for _, name := range imported {
			folder, isOurs := strings.CutPrefix(name, project)
			switch other := layerOf(folder); {
			case !isOurs || other == own:
			case moduleOf(folder) != moduleOf(file):
				isAllowed := moduleOf(folder) == "engine" || moduleOf(file) == "tools"
				assert.True(t, isAllowed, "%s imports %s, of another module", file, folder)
			case !strings.HasSuffix(file, "_test.go"):
				assert.Contains(t, strings.Fields(layers[own]), path.Base(other), "%s imports %s, which is not below it", file, folder)
			}
		}
	}
}

func TestTheEngineKnowsNoMachineClusterOrLog(t *testing.T) {
	forbidden := []string{"os", "net", "log", "syscall", "io/ioutil", "k8s.io", "github.com/kyverno"}
	for file, imported := range imports(t) {
		if moduleOf(file) != "engine" || strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, name := range imported {
			onlyParses := name == "net/url" || name == "net/netip"
			isCELLibrary := isIn(file, "engine/internal/cel/celexpr") && isIn(name, "k8s.io")
			isForbidden := slices.ContainsFunc(forbidden, func(root string) bool { return isIn(name, root) })
			assert.False(t, isForbidden && !onlyParses && !isCELLibrary, "%s imports %s", file, name)
		}
	}
}

func TestAFolderOfPackagesCanBeTakenInAtAGlance(t *testing.T) {
	const most = 12
	children := map[string]map[string]bool{}
	for file := range imports(t) {
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			parent := path.Dir(folder)
			if children[parent] == nil {
				children[parent] = map[string]bool{}
			}
			children[parent][folder] = true
		}
	}
	for parent, folders := range children {
		assert.LessOrEqual(t, len(folders), most, "%s has too many packages: group them", parent)
	}
}
