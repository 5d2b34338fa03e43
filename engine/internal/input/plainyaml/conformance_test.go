package plainyaml_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/plainyaml"
)

const corpusPath = "../../../../../shared/corpus"

func corpusDocuments(tb testing.TB) (documents []string) {
	if _, err := os.Stat(corpusPath); err != nil {
		tb.Skip("the YAML files of the corpus are not read: ../shared/corpus is absent")
	}
	corpus, marker := os.DirFS(corpusPath), regexp.MustCompile(`(?m)^---( .*)?$`)
	require.NoError(tb, fs.WalkDir(corpus, ".", func(file string, entry fs.DirEntry, err error) error {
		if ext := path.Ext(file); err != nil || entry.IsDir() || ext != ".yaml" && ext != ".yml" {
			return err
		}
		content, err := fs.ReadFile(corpus, file)
		for _, document := range marker.Split(strings.ReplaceAll(string(content), "\r\n", "\n"), -1) {
			if strings.TrimSpace(document) != "" {
				documents = append(documents, document)
			}
		}
		return err
	}))
	return documents
}

func TestCorpusAgreesWithTheLibrary(t *testing.T) {
	documents, accepted := corpusDocuments(t), 0
	for _, document := range documents {
		if agrees(t, document) {
			accepted++
		}
	}
	percent := 100 * float64(accepted) / float64(len(documents))
	t.Logf("read %d of %d documents (%.2f%%), and declined the rest", accepted, len(documents), percent)
	assert.Greater(t, percent, 97.0)
}

// BenchmarkCorpus charges the plain reader for the library's time on what it declines.
func BenchmarkCorpus(b *testing.B) {
	documents := corpusDocuments(b)
	for _, name := range []string{"library", "plain"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(strings.Join(documents, ""))))
			for b.Loop() {
				for _, document := range documents {
					if name == "plain" {
						if _, accepted := plainyaml.Read(document); accepted {
							continue
						}
					}
					_, _ = readWithLibrary(document) // Some are broken on purpose.
				}
			}
		})
	}
}
