package lookup

import (
	"context"
	"fmt"
	"io"
)

const (
	longAnswerBytes = 512 << 10
	// maxLongAnswers of one sort of call are read and parsed at once. Each takes some five times its length meanwhile.
	maxLongAnswers = 2
)

// intake reads one answer, and waits for a place if that turns out to be long.
type intake struct {
	ctx      context.Context
	places   chan struct{}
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
		select {
		case i.places <- struct{}{}:
			i.hasPlace = true
		case <-i.ctx.Done():
			return 0, fmt.Errorf("%w behind other long answers", i.ctx.Err())
		}
	}
	n, err := i.answer.Read(p)
	i.length += n
	return n, err
}

func (i *intake) leave() {
	if i.hasPlace {
		<-i.places
	}
}
