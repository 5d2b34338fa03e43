package inproc

import (
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// Unmarshal returns an operation that decodes the next review into a map, as
// most policy engines do before they decide anything.
func Unmarshal(reviews []workload.Review) func() error {
	return rotate(reviews, func(body []byte) error {
		var decoded map[string]any
		return json.Unmarshal(body, &decoded)
	})
}

// Valid returns an operation that only checks that the next review is JSON.
func Valid(reviews []workload.Review) func() error {
	return rotate(reviews, func(body []byte) error {
		if !json.Valid(body) {
			return errors.New("the review is not JSON")
		}
		return nil
	})
}

// Parse returns an operation that has the engine parse the next review, and decide nothing.
func Parse(reviews []workload.Review) func() error {
	var request engine.Request
	return rotate(reviews, request.ParseReview)
}

func rotate(reviews []workload.Review, read func(body []byte) error) func() error {
	i := -1
	return func() error {
		i = (i + 1) % len(reviews)
		return read(reviews[i].Body)
	}
}
