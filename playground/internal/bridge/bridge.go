// Package bridge answers the playground's calls: JSON in, JSON out.
package bridge

import (
	"context"
	"encoding/json"
	"fmt"
)

const (
	// MaxCallBytes is the size of the largest call.
	MaxCallBytes = 16 << 20
	// maxReplyBytes is the size of the largest reply.
	maxReplyBytes = 16 << 20
)

// Bridge keeps compiled policies from call to call. The zero Bridge is ready.
// It is not safe for concurrent use.
type Bridge struct {
	library library
}

// Call answers one call. It has no time limit of its own: WASM has one thread,
// so the host stops a call by ending the instance.
func (b *Bridge) Call(ctx context.Context, input []byte) []byte {
	reply, err := b.dispatch(ctx, input)
	if err != nil {
		return Failure(err)
	}
	output, err := json.Marshal(reply)
	if err != nil {
		return Failure(err)
	}
	if len(output) > maxReplyBytes {
		return Failure(fmt.Errorf("the reply is larger than %d MiB", maxReplyBytes>>20))
	}
	return output
}

// ErrTooLarge refuses a call of more than [MaxCallBytes].
var ErrTooLarge = fmt.Errorf("the call is larger than %d MiB", MaxCallBytes>>20)

func (b *Bridge) dispatch(ctx context.Context, input []byte) (any, error) {
	if len(input) > MaxCallBytes {
		return nil, ErrTooLarge
	}
	var c call
	if err := json.Unmarshal(input, &c); err != nil {
		return nil, fmt.Errorf("the call is malformed: %w", err)
	}
	switch c.Call {
	case "evaluate":
		return b.evaluate(ctx, &c)
	case "benchmark":
		return b.benchmark(ctx, &c)
	case "search":
		return search(ctx, c.Expression, c.Document), nil
	case "describe":
		return describe(), nil
	}
	return nil, fmt.Errorf("there is no call %.100q", c.Call)
}

// Failure returns the reply to a call that cannot be answered.
func Failure(err error) []byte {
	return []byte(`{"error":` + quote(err.Error()) + `}`)
}

// mustMarshal is for values that always have a JSON form.
func mustMarshal(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}
