package loadgen

import (
	"context"
	"crypto/tls"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Caller takes objects through both phases of admission, one at a time, over one connection.
type Caller struct {
	url    string
	client *client
}

// NewCaller returns a caller of the server at a URL without a path. It has not connected yet.
func NewCaller(url string, config *tls.Config) *Caller {
	return &Caller{url, newClient(&Target{TLS: config})}
}

// Close closes the connection.
func (c *Caller) Close() { c.client.transport.CloseIdleConnections() }

// Admit fails unless the object is patched as it should be, and then gets the decision.
func (c *Caller) Admit(ctx context.Context, admission workload.Admission, want workload.Decision) error {
	if err := c.client.post(ctx, workload.Mutate.At(c.url), admission.Before.Body); err != nil {
		return err
	}
	for _, text := range admission.InPatch {
		admission.Before.InPatch = text
		if err := admission.Before.Check(c.client.reply.Bytes(), workload.Mutated); err != nil {
			return err
		}
	}
	if err := c.client.post(ctx, workload.Validate.At(c.url), admission.After.Body); err != nil {
		return err
	}
	return admission.After.Check(c.client.reply.Bytes(), want)
}
