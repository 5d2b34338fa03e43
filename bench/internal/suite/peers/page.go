package peers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// chartDir is beside the page.
const chartDir = "charts"

// CheckPage fails unless a page has the markers of every block, so that a run
// need not find out at its end.
func CheckPage(path string) error {
	_, err := fillPage(path, nil)
	return err
}

// WritePage rewrites what lies between a page's markers, and its charts.
func (r *Results) WritePage(path string) error {
	dir := filepath.Join(filepath.Dir(path), chartDir)
	texts, files := map[string]string{}, map[string][]byte{}
	for _, b := range blocks {
		rendered := b.render(r)
		texts[b.name] = rendered.text
		if rendered.chart != nil {
			file := b.name + ".svg"
			texts[b.name] = fmt.Sprintf("![%s](%s/%s)\n\n%s", escape(rendered.chart.Caption()), chartDir, file, rendered.text)
			files[filepath.Join(dir, file)] = rendered.chart.SVG()
		}
	}
	page, err := fillPage(path, texts)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for file, content := range files {
		if err := replaceFile(file, content); err != nil {
			return err
		}
	}
	return replaceFile(path, []byte(page))
}

func fillPage(path string, texts map[string]string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	page := string(content)
	for _, b := range blocks {
		if page, err = fillBlock(page, b.name, texts[b.name]); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	return page, nil
}

func fillBlock(page, name, text string) (string, error) {
	begin, end := "<!-- begin "+name+" -->", "<!-- end "+name+" -->"
	before, rest, _ := strings.Cut(page, begin)
	old, after, found := strings.Cut(rest, end)
	// Another block's marker in between would be lost, and the prose around it.
	if !found || strings.Count(page, begin)+strings.Count(page, end) != 2 || strings.Contains(old, "<!--") {
		return "", fmt.Errorf("it needs %q and then %q, once each and with no other comment between them", begin, end)
	}
	text = "\n\n" + text + "\n"
	if strings.Contains(page, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return before + begin + text + end + after, nil
}

// replaceFile leaves the old file whole if the new one cannot be written.
func replaceFile(path string, content []byte) error {
	draft := path + ".new"
	if err := os.WriteFile(draft, content, 0o644); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}
