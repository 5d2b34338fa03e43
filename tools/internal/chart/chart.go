// Package chart makes a release's Helm chart from the one in the repository.
package chart

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/stile-policy/stile/tools/internal/archive"
)

// Name is the chart's, and its folder's.
const Name = "stile"

// Stamp returns the chart's files, in the folder Name, with the release's version and default image.
func Stamp(source fs.FS, version, image string) ([]archive.File, error) {
	files, err := archive.ReadTree(source, Name)
	if err != nil {
		return nil, err
	}
	for _, field := range []struct{ file, key, value string }{
		{"Chart.yaml", "version", version},
		{"Chart.yaml", "appVersion", version},
		{"values.yaml", "image", image},
	} {
		// An edit of the line keeps the comments, which `helm show values` prints.
		line := regexp.MustCompile(`(?m)^` + field.key + `: .*$`)
		i := slices.IndexFunc(files, func(file archive.File) bool { return file.Name == Name+"/"+field.file })
		if i < 0 || !line.Match(files[i].Content) {
			return nil, fmt.Errorf("the chart has no %s with the key %s", field.file, field.key)
		}
		files[i].Content = line.ReplaceAllLiteral(files[i].Content, fmt.Appendf(nil, "%s: %q", field.key, field.value))
	}
	return files, nil
}
