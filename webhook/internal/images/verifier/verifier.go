// Package verifier answers questions about images.
package verifier

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// Verifier is safe for concurrent use. It keeps connections, tokens and keys, and no answers.
type Verifier struct {
	pool registry.Pool
}

// New returns a verifier. It makes no call until it is asked something.
func New(protocol.Settings) *Verifier {
	return &Verifier{}
}

// Answer answers one question.
func (v *Verifier) Answer(ctx context.Context, question protocol.Question) (answer protocol.Answer) {
	defer func() {
		// What an image's owner pushed may be the cause, so it must not count as an outage.
		if recover() != nil {
			answer = protocol.Answer{Failure: memo.ErrPanic.Error()}
		}
	}()
	answer, err := v.answer(ctx, question)
	switch {
	case err == nil:
		return answer
	case registry.IsOutage(err):
		return protocol.Answer{Error: clip.Message(err.Error())}
	}
	return protocol.Answer{Failure: clip.Message(err.Error())}
}

func (v *Verifier) answer(ctx context.Context, question protocol.Question) (protocol.Answer, error) {
	reference, err := name.ParseReference(question.Image)
	if err != nil {
		return protocol.Answer{}, err
	}
	client := v.pool.Client(nil, question.AllowInsecure)
	switch question.Ask {
	case engine.AskDigest:
		digest, err := client.Digest(ctx, reference)
		return protocol.Answer{Digest: digest.String()}, err
	case engine.AskMetadata:
		return metadata(ctx, client, reference)
	}
	return protocol.Answer{}, fmt.Errorf("the verifier cannot be asked for %q", question.Ask)
}
