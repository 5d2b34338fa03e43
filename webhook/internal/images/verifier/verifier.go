// Package verifier answers questions about images.
package verifier

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/images/cosign"
	"github.com/stile-policy/stile/webhook/internal/images/credentials"
	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/notary"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

// Verifier is safe for concurrent use. It keeps connections, tokens and keys, and no answers.
type Verifier struct {
	pool        registry.Pool
	credentials credentials.Source
	keys        kmsKeys
	cosign      *cosign.Verifier
}

// New returns a verifier. It makes no call until it is asked something.
func New(settings protocol.Settings) *Verifier {
	return &Verifier{cosign: cosign.New(settings)}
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
	client := v.pool.Client(v.credentials.Keychain(question.DockerConfigs, question.Providers), question.AllowInsecure)
	switch question.Ask {
	case engine.AskDigest:
		digest, err := client.Digest(ctx, reference)
		return protocol.Answer{Digest: digest.String()}, err
	case engine.AskMetadata:
		return metadata(ctx, client, reference)
	case engine.AskSignatures, engine.AskAttestations:
		image, hasDigest := reference.(name.Digest)
		if !hasDigest {
			return protocol.Answer{}, fmt.Errorf("%s has no digest to verify", reference)
		}
		statements, err := v.statements(ctx, client, image, question)
		if err != nil {
			return protocol.Answer{}, err
		}
		return protocol.Answer{Statements: statements}, checkSize(statements)
	}
	return protocol.Answer{}, fmt.Errorf("the verifier cannot be asked for %q", question.Ask)
}

func (v *Verifier) statements(ctx context.Context, client *registry.Client, image name.Digest, question protocol.Question) ([]json.RawMessage, error) {
	attestor, wantsSignatures := question.Attestor, question.Ask == engine.AskSignatures
	if attestor == nil {
		return nil, registry.Outage(errors.New("the question has no attestor"))
	}
	if attestor.IsNotary {
		if wantsSignatures {
			return notary.Signatures(ctx, client, image, attestor)
		}
		return notary.Attestations(ctx, client, image, attestor, question.AttestationType)
	}
	attestor, err := v.keys.resolve(ctx, attestor)
	if err != nil {
		return nil, err
	}
	if wantsSignatures {
		return v.cosign.Signatures(ctx, client, image, attestor)
	}
	return v.cosign.Attestations(ctx, client, image, attestor, question.AttestationType)
}

func checkSize(statements []json.RawMessage) error {
	size := 0
	for _, statement := range statements {
		size += len(statement)
	}
	if size > notary.MaxStatementBytes {
		return notary.ErrTooLarge
	}
	return nil
}
