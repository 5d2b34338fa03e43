package chart

import (
	"math"
	"strings"
)

// Bar is one named value.
type Bar struct {
	Name  string
	Value float64
	// Label is the value as the reader sees it.
	Label     string
	Highlight bool
}

// Bars is a chart of horizontal bars, on a linear scale from zero.
type Bars struct {
	Title string
	Bars  []Bar
}

// Caption says what the chart shows.
func (b Bars) Caption() string { return "Bar chart. " + b.Title }

// SVG draws the chart.
func (b Bars) SVG() []byte {
	const row, thickness, left, longest = 28, 18, 216, 336
	largest := math.SmallestNonzeroFloat64
	var figures []string
	for _, bar := range b.Bars {
		largest = max(largest, drawable(bar.Value))
		figures = append(figures, bar.Name+": "+bar.Label)
	}
	c := newCanvas(top+row*len(b.Bars)+margin/2, b.Title, strings.Join(figures, "; "))
	for i, bar := range b.Bars {
		y, length := float64(top+i*row), drawable(bar.Value)/largest*longest
		colour, weight := "plain", ""
		if bar.Highlight {
			colour, weight = "accent", " strong"
		}
		c.text(left-8, y+14, "end"+weight, shorten(bar.Name))
		c.add(`<rect class="mark %s" x="%d" y="%.0f" width="%.1f" height="%d"/>`, colour, left, y, length, thickness)
		c.text(left+length+6, y+14, "value"+weight, bar.Label)
	}
	return c.finish()
}

// shorten fits a name to the left of its bar. The description has all of it.
func shorten(name string) string {
	const limit = 26
	if runes := []rune(name); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return name
}
