package lookup

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"
)

const (
	longAnswerBytes = 512 << 10
	// maxLongAnswers of one sort of call are read and parsed at once. Each takes some five times its length meanwhile.
	maxLongAnswers = 2
)

// intake reads one answer, and waits for a place if that turns out to be long.
type intake struct {
	ctx      context.Context
	places   *semaphore.Weighted
	answer   io.Reader
	length   int
	hasPlace bool
}

func (i *intake) through(answer io.Reader) io.Reader {
	i.answer = answer
	return i
}

func (i *intake) Read(p []byte) (int, error) {
	if i.length > longAnswerBytes && !i.hasPlace {
		if err := i.places.Acquire(i.ctx, 1); err != nil {
			return 0, fmt.Errorf("%w behind other long answers", err)
		}
		i.hasPlace = true
	}
	n, err := i.answer.Read(p)
	i.length += n
	return n, err
}

func (i *intake) leave() {
	if i.hasPlace {
		i.places.Release(1)
	}
}
