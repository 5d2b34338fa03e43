package bridge

import (
	"encoding/json"

	"github.com/stile-policy/stile/engine"
)

// ImageMocks are the look-ups of the type "image". They answer an [engine.QueryImages].
type ImageMocks interface {
	engine.Host
	// Add reads one, and reports each mistake with a JSON Pointer into it.
	Add(item []byte, report func(pointer, message string))
}

// NewImageMocks is set by package imagemocks, which the small build has no room for.
var NewImageMocks func() ImageMocks

func isImage(item []byte) bool {
	var l lookup
	_ = json.Unmarshal(item, &l) // The item's own reader says what is wrong with it.
	return l.Type == "image"
}

func readImage(images ImageMocks, item []byte, at func(pointer string) place, found *report) {
	if images == nil {
		found.append(diagnostic{Place: at(""), Message: "a look-up of an image needs the larger engine", Feature: "imageRegistry"})
		return
	}
	images.Add(item, func(pointer, message string) { found.fail(at(pointer), message) })
}
