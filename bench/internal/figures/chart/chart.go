// Package chart draws small SVG charts. Each has its own background, light or
// dark as the reader prefers, so it is legible on any page. Its figures are in
// its description too, and no meaning rests on colour alone.
package chart

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"strings"
)

const (
	width  = 640
	margin = 16
	// top is where the plot starts, below the title.
	top = 48
)

// Text has a contrast of 4.5:1 or more with its background, and marks of 3:1.
const style = `text{font:13px system-ui,sans-serif;fill:#1f2328}.title,.strong{font-weight:600}.title{font-size:15px}
.end{text-anchor:end}.middle{text-anchor:middle}.paper{fill:#fff}.grid{stroke:#d1d9e0}
.accent{color:#0969da}.plain{color:#6e7781}.mark{fill:currentColor}.line{fill:none;stroke:currentColor;stroke-width:2}
@media(prefers-color-scheme:dark){text{fill:#f0f6fc}.paper{fill:#0d1117}.grid{stroke:#3d444d}.accent{color:#4493f8}.plain{color:#9198a1}}`

type canvas struct{ bytes.Buffer }

func newCanvas(height int, title, description string) *canvas {
	c := new(canvas)
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" aria-labelledby="title description">`, width, height)
	c.add(`<title id="title">%s</title>`, escape(title))
	c.add(`<desc id="description">%s</desc>`, escape(description))
	c.add("<style>%s</style>", style)
	c.add(`<rect class="paper" width="%d" height="%d" rx="6"/>`, width, height)
	c.text(margin, 28, "title", title)
	return c
}

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, class, text string) {
	c.add(`<text class="%s" x="%.0f" y="%.0f">%s</text>`, class, x, y, escape(text))
}

func (c *canvas) finish() []byte {
	c.add("</svg>")
	return c.Bytes()
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder takes every write.
	return escaped.String()
}

// drawable turns a value that has no length into 0.
func drawable(value float64) float64 {
	if value > 0 && !math.IsInf(value, 0) {
		return value
	}
	return 0
}
