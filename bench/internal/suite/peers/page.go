package peers

import (
	"fmt"
	"path/filepath"

	"github.com/stile-policy/stile/bench/internal/figures/page"
)

// chartDir is beside the page.
const chartDir = "charts"

// CheckPage fails unless the page under a repository's root has every block.
func CheckPage(root string) error {
	var names []string
	for _, b := range blocks {
		names = append(names, b.name)
	}
	return page.Check(root, page.Performance, names...)
}

// WritePage rewrites the page's blocks, and its charts.
func (r *Results) WritePage(root string) error {
	texts := map[string]string{}
	for _, b := range blocks {
		rendered := b.render(r)
		texts[b.name] = rendered.text
		if rendered.chart == nil {
			continue
		}
		file := chartDir + "/" + b.name + ".svg"
		texts[b.name] = fmt.Sprintf("![%s](%s)\n\n%s", page.Escape(rendered.chart.Caption()), file, rendered.text)
		if err := page.ReplaceFile(filepath.Join(root, filepath.Dir(page.Performance), file), string(rendered.chart.SVG())); err != nil {
			return err
		}
	}
	return page.Write(root, page.Performance, texts)
}
