// Package page writes measured figures into the docs. A block is the text between
// <!-- begin NAME --> and <!-- end NAME -->, and one command owns it.
package page

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The pages that have blocks, from the repository's root.
const (
	Performance = "docs/performance.md"
	Reliability = "docs/reliability.md"
)

// Check fails unless a page has each block, so that a run need not find out at its end.
func Check(root, file string, names ...string) error {
	content, err := os.ReadFile(filepath.Join(root, file))
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, _, _, err := cut(string(content), name); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// Write rewrites some blocks of a page, by name, and then the figures that the README quotes.
func Write(root, file string, blocks map[string]string) error {
	content, err := os.ReadFile(filepath.Join(root, file))
	if err != nil {
		return err
	}
	page := string(content)
	for name, text := range blocks {
		before, _, after, err := cut(page, name)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		text = "\n\n" + text + "\n"
		if strings.Contains(page, "\r\n") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		page = before + text + after
	}
	if err := ReplaceFile(filepath.Join(root, file), page); err != nil {
		return err
	}
	readme, err := freshReadme(root)
	if err != nil {
		return err
	}
	return ReplaceFile(filepath.Join(root, "README.md"), readme)
}

// cut splits a page around a block's text. The markers stay in before and after.
func cut(page, name string) (before, text, after string, err error) {
	begin, end := "<!-- begin "+name+" -->", "<!-- end "+name+" -->"
	before, rest, _ := strings.Cut(page, begin)
	text, after, found := strings.Cut(rest, end)
	// Another block's marker in between would be lost, and the prose around it.
	if !found || strings.Count(page, begin)+strings.Count(page, end) != 2 || strings.Contains(text, "<!--") {
		return "", "", "", fmt.Errorf("it needs %q and then %q, once each and with no other comment between them", begin, end)
	}
	return before + begin, text, end + after, nil
}

// quote matches a link whose text is the first figure of a row in a block:
// [1.47×](docs/performance.md#targets "BLOCK: ROW").
var quote = regexp.MustCompile(`\[[^]]*\](\((docs/\w+\.md)#[\w-]+ "([\w-]+): ([^"]+)"\))`)

// freshReadme returns the README, with each quote as its page now has it.
func freshReadme(root string) (string, error) {
	content, err := os.ReadFile(filepath.Join(root, "README.md"))
	if err != nil {
		return "", err
	}
	readme := string(content)
	for _, match := range quote.FindAllStringSubmatch(readme, -1) {
		old, destination, file, block, row := match[0], match[1], match[2], match[3], match[4]
		page, readErr := os.ReadFile(filepath.Join(root, file))
		_, text, _, cutErr := cut(string(page), block)
		_, cells, found := strings.Cut(text, "\n| "+row+" | ")
		if !found {
			return "", errors.Join(fmt.Errorf("README.md quotes the row %q, which the block %q of %s lacks", row, block, file), readErr, cutErr)
		}
		figure, _, _ := strings.Cut(cells, " |")
		readme = strings.ReplaceAll(readme, old, "["+figure+"]"+destination)
	}
	return readme, nil
}

// ReplaceFile leaves the old file whole if the new one cannot be written.
func ReplaceFile(path, content string) error {
	draft := path + ".new"
	if err := os.WriteFile(draft, []byte(content), 0o644); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}
