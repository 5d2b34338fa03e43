package chart

import (
	"encoding/xml"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type shape struct {
	Width float64 `xml:"width,attr"`
	Y     float64 `xml:"cy,attr"`
}

type drawing struct {
	Title       string   `xml:"title"`
	Description string   `xml:"desc"`
	Texts       []string `xml:"text"`
	Rects       []shape  `xml:"rect"`
	Circles     []shape  `xml:"circle"`
}

func parse(t *testing.T, svg []byte) (d drawing) {
	require.NoError(t, xml.Unmarshal(svg, &d))
	return d
}

func TestBarsAreInProportion(t *testing.T) {
	d := parse(t, Bars{Bars: []Bar{{Value: 1}, {Value: 4}, {Value: math.NaN()}, {Value: math.Inf(1)}, {Value: -1}}}.SVG())
	assert.Equal(t, []shape{{Width: 84}, {Width: 336}, {}, {}, {}}, d.Rects[1:])
}

func TestLinesStartFromZero(t *testing.T) {
	d := parse(t, Lines{Steps: []string{"a", "b", "c"}, Unit: "µs", Lines: []Line{{"line", []float64{0, 6, 12}}}}.SVG())
	assert.InDelta(t, d.Circles[0].Y-d.Circles[1].Y, d.Circles[1].Y-d.Circles[2].Y, 0.1)
	assert.Less(t, d.Circles[2].Y, d.Circles[0].Y)
	assert.Subset(t, d.Texts, []string{"0 µs", "5 µs", "10 µs", "15 µs"})
}

func TestNamesStayText(t *testing.T) {
	const name = `</text><b a="&">%s`
	for _, svg := range [][]byte{
		Bars{name, []Bar{{Name: name, Value: 1, Label: name}}}.SVG(),
		Lines{name, []string{name}, name, name, []Line{{name, []float64{1}}}}.SVG(),
	} {
		d := parse(t, svg)
		assert.Equal(t, name, d.Title)
		assert.Contains(t, d.Description, name)
		assert.Contains(t, d.Texts[1:], name)
	}
}
