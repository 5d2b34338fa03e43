package inflight

import (
	"context"
	"errors"
	"io"
)

// The reasons why a body is refused.
var (
	ErrTooLarge = errors.New("the body is too large")
	ErrBusy     = errors.New("other requests hold all the memory for reviews")
)

// firstStep is the most that a request is given before it has sent anything.
const firstStep = 16 << 10

// Body is a request body to be read.
type Body struct {
	Reader io.Reader
	// Length is the announced length, or -1. Nothing is charged for it.
	Length int64
	// Limit is the length of the longest body that is accepted.
	Limit int64
}

// Read reads a body into buf, in place of its content, and charges a new reservation for
// it. The caller releases the reservation whether or not there is an error.
func (g *Gate) Read(ctx context.Context, reservation *Reservation, buf []byte, body Body) ([]byte, error) {
	buf = buf[:0]
	if body.Length > body.Limit {
		return buf, ErrTooLarge
	}
	longest := body.Limit
	if body.Length >= 0 {
		longest = body.Length
	}

	// Known from the start, it waits with next to nothing in hand.
	reservation.isLarge = body.Length > smallReservation

	var room int64
	for {
		if int64(len(buf)) == room {
			// The one byte over is where a body that is too long shows itself.
			next := min(max(2*room, firstStep), longest) + 1
			if reservation.overdraft && body.Length >= 0 {
				next = longest + 1 // It is charged no more, and doubling would leave as much again in garbage.
			}
			if err := g.Grow(ctx, reservation, next-room); err != nil {
				return buf, err
			}
			room = next
			if int64(cap(buf)) < room {
				buf = append(make([]byte, 0, max(room, firstStep+1)), buf...)
			}
		}
		n, err := body.Reader.Read(buf[len(buf):room])
		buf = buf[:len(buf)+n]
		switch {
		case int64(len(buf)) > longest:
			return buf, ErrTooLarge
		case errors.Is(err, io.EOF):
			return buf, nil
		case err != nil:
			return buf, err
		}
	}
}
