package chart

import (
	"fmt"
	"math"
	"strings"
)

// Line has one value for each of its chart's steps.
type Line struct {
	Name   string
	Values []float64
}

// Lines is a chart of one or two lines over evenly spaced steps, on a linear
// scale from zero. The second line is dashed.
type Lines struct {
	Title string
	Steps []string
	// StepUnit is what the steps count, and Unit what the values do.
	StepUnit, Unit string
	Lines          []Line
}

// Caption says what the chart shows.
func (l Lines) Caption() string { return "Line chart. " + l.Title + ", by " + l.StepUnit }

// SVG draws the chart.
func (l Lines) SVG() []byte {
	const height, left, right, ceiling, bottom, inset = 280, 72, width - margin, top + 28, 224, 36
	var largest float64
	var figures []string
	for _, line := range l.Lines {
		for i, value := range line.Values {
			largest = max(largest, drawable(value))
			figures = append(figures, fmt.Sprintf("%s, %s %s: %.1f %s", line.Name, l.Steps[i], l.StepUnit, value, l.Unit))
		}
	}
	tick, ticks := scale(largest)
	x := func(step int) float64 {
		return left + inset + float64(step)*(right-left-2*inset)/float64(max(1, len(l.Steps)-1))
	}
	y := func(value float64) float64 { return bottom - drawable(value)/(tick*float64(ticks))*(bottom-ceiling) }

	c := newCanvas(height, l.Title, strings.Join(figures, "; "))
	for i := range ticks + 1 {
		value := float64(i) * tick
		c.add(`<path class="grid" d="M%d %.1fH%d"/>`, left, y(value), right)
		c.text(left-8, y(value)+4, "end", fmt.Sprintf("%.6g %s", value, l.Unit))
	}
	for i, step := range l.Steps {
		c.text(x(i), bottom+20, "middle", step)
	}
	c.text((left+right)/2, bottom+42, "middle", l.StepUnit)
	for n, line := range l.Lines {
		colour, dashes := "accent", "none"
		if n > 0 {
			colour, dashes = "plain", "6 4"
		}
		var path strings.Builder
		for i, value := range line.Values {
			fmt.Fprintf(&path, " %.1f %.1f", x(i), y(value))
			c.add(`<circle class="mark %s" cx="%.1f" cy="%.1f" r="3.5"/>`, colour, x(i), y(value))
		}
		key := float64(left + 160*n)
		c.add(`<path class="line %s" stroke-dasharray="%s" d="M%.0f %dh26M%s"/>`, colour, dashes, key, top+4, &path)
		c.text(key+32, top+8, "key", line.Name)
	}
	return c.finish()
}

// scale returns a round distance between grid lines, and how many of them reach
// above the largest value.
func scale(largest float64) (tick float64, ticks int) {
	const most = 5
	if largest == 0 {
		return 1, 1
	}
	power := math.Pow(10, math.Floor(math.Log10(largest/most)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if tick = factor * power; largest < most*tick {
			break
		}
	}
	return tick, int(largest/tick) + 1
}
