package loadgen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const maxReply = 16 << 20

// client owns one connection. It uses no proxy and follows no redirect.
type client struct {
	target    *Target
	transport *http.Transport
	reply     bytes.Buffer
	// verified holds the last right reply to each review. The generator shares
	// the machine with the server, so it decodes only a reply that differs.
	verified [][]byte
}

func newClient(target *Target) *client {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &client{
		target: target,
		transport: &http.Transport{
			TLSClientConfig:    target.TLS.Clone(),
			Protocols:          &protocols,
			DisableCompression: true,
		},
		verified: make([][]byte, len(target.Reviews)),
	}
}

// exchange sends a run's i-th request, checks the reply, and returns when that arrived.
func (c *client) exchange(ctx context.Context, i int) (answered time.Time, err error) {
	i %= len(c.target.Reviews)
	review := c.target.Reviews[i]
	if err := c.post(ctx, c.target.URL, review.Body); err != nil {
		return time.Time{}, err
	}
	answered = time.Now()
	if c.verified[i] == nil || !bytes.Equal(c.reply.Bytes(), c.verified[i]) {
		if err := review.Check(c.reply.Bytes(), c.target.Want); err != nil {
			return time.Time{}, err
		}
		c.verified[i] = append(c.verified[i][:0], c.reply.Bytes()...)
	}
	return answered, nil
}

func (c *client) post(ctx context.Context, url string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, */*")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	c.reply.Reset()
	_, err = c.reply.ReadFrom(io.LimitReader(response.Body, maxReply))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the webhook answered %d: %.300q", response.StatusCode, c.reply.Bytes())
	}
	return nil
}
