package protocol

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// ErrEnded is the error of a question that the verifier can no longer answer.
var ErrEnded = errors.New(Program + " ended")

// Client is stile's end of the pipes. It is safe for concurrent use.
type Client struct {
	outgoing chan frame
	ended    context.Context
	end      context.CancelCauseFunc

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan []byte
}

// Connect checks a verifier's version, and gives it its settings. The client lasts until a pipe is closed.
func Connect(in io.Reader, out io.Writer, settings Settings) (*Client, error) {
	buffered := bufio.NewReader(in)
	if err := awaitGreeting(buffered); err != nil {
		return nil, err
	}
	body, _ := json.Marshal(settings) // Strings always encode.
	if err := writeFrame(out, frame{body: body}); err != nil {
		return nil, err
	}
	c := &Client{outgoing: make(chan frame), waiting: map[uint64]chan []byte{}}
	c.ended, c.end = context.WithCancelCause(context.Background())
	go func() { c.end(c.receive(buffered)) }()
	go func() { c.end(c.send(out)) }()
	return c, nil
}

// Ended is closed when no more answers can come.
func (c *Client) Ended() <-chan struct{} { return c.ended.Done() }

// Ask returns the JSON of an [Answer]. If ctx ends first, it takes the question back.
func (c *Client) Ask(ctx context.Context, question Question) ([]byte, error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	if len(body) > MaxMessageBytes {
		return nil, fmt.Errorf("the attestor and the credentials have more than %d bytes", MaxMessageBytes)
	}
	id, answered := c.expect()
	defer c.forget(id)
	if err := c.enqueue(ctx, frame{id, body}); err != nil {
		return nil, err
	}
	select {
	case answer := <-answered:
		return answer, nil
	case <-c.Ended():
		return nil, c.whyEnded()
	case <-ctx.Done():
		// A verifier that has stopped reading must not hold up the caller. One that has ended needs no telling.
		go func() { _ = c.enqueue(context.WithoutCancel(ctx), frame{id: id}) }()
		return nil, ctx.Err()
	}
}

func (c *Client) enqueue(ctx context.Context, f frame) error {
	select {
	case c.outgoing <- f:
		return nil
	case <-c.Ended():
		return c.whyEnded()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) whyEnded() error { return fmt.Errorf("%w: %w", ErrEnded, context.Cause(c.ended)) }

func (c *Client) expect() (uint64, chan []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = make(chan []byte, 1)
	return c.lastID, c.waiting[c.lastID]
}

// forget returns where the answer was to go, or nil.
func (c *Client) forget(id uint64) chan []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.waiting[id]
	delete(c.waiting, id)
	return answered
}

func (c *Client) send(out io.Writer) error {
	for {
		select {
		case f := <-c.outgoing:
			if err := writeFrame(out, f); err != nil {
				return err
			}
		case <-c.Ended():
			return nil
		}
	}
}

func (c *Client) receive(in io.Reader) error {
	for {
		f, err := readFrame(in)
		if err != nil {
			return err
		}
		answered := c.forget(f.id)
		if answered != nil {
			answered <- f.body
		}
	}
}
