package program

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/tools/internal/archive"
)

var licenseFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// Licenses returns Stile's licence, and those of the modules that the programs link, which must travel with them.
func (b Builder) Licenses(ctx context.Context, platform Platform, mainPackages ...string) ([]archive.File, error) {
	own, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	list := []string{"list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}"}
	listed, err := b.run(ctx, platform, append(list, mainPackages...)...)
	if err != nil {
		return nil, err
	}
	var others []byte
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(listed, "\n"))) {
		module, dir, ok := strings.Cut(line, " ")
		if !ok {
			continue
		}
		if others, err = appendLicenses(others, module, dir); err != nil {
			return nil, err
		}
	}
	return []archive.File{{Name: "LICENSE", Content: own}, {Name: "THIRD_PARTY_LICENSES", Content: others}}, nil
}

func appendLicenses(text []byte, module, dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || !licenseFile.MatchString(entry.Name()) })
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no licence file", module)
	}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "==> %s, %s\n\n%s\n", module, entry.Name(), content)
	}
	return text, nil
}
