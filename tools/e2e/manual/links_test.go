//go:build e2e

package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range readPages(t) {
		assert.Empty(t, brokenLinks(page), page.name)
	}
}

func TestBrokenLinksAreNoticed(t *testing.T) {
	text := "[a](cli.md) [b](cli.md#stile-jp) [c](https://example.com) `[d](e)` [f](absent.md) [g](cli.md#absent) [h](#absent)"
	assert.Equal(t, []string{"absent.md", "cli.md#absent", "#absent"}, brokenLinks(page{path: root + "/docs/test.md", text: text}))
}

// brokenLinks returns the links to a file of the repository, or a heading in one, that is not there.
func brokenLinks(from page) []string {
	prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(from.text, ""), "")
	return slices.DeleteFunc(groups(link, prose), func(target string) bool {
		return strings.Contains(target, "://") || exists(from, target)
	})
}

func exists(from page, target string) bool {
	file, fragment, _ := strings.Cut(target, "#")
	path := from.path
	if file != "" {
		path = filepath.Join(filepath.Dir(from.path), file)
	}
	if fragment == "" {
		_, err := os.Stat(path)
		return err == nil
	}
	text, err := os.ReadFile(path)
	headings := groups(heading, fencedBlock.ReplaceAllString(string(text), ""))
	return err == nil && slices.ContainsFunc(headings, func(title string) bool { return slug(title) == fragment })
}

// slug gives a heading's fragment, as GitHub makes it.
func slug(title string) string {
	return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}
