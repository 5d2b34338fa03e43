package verifier

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/kms/aws"
	"github.com/sigstore/sigstore/pkg/signature/kms/azure"
	"github.com/sigstore/sigstore/pkg/signature/kms/gcp"
	"github.com/sigstore/sigstore/pkg/signature/kms/hashivault"
	"github.com/sigstore/sigstore/pkg/signature/options"
	"google.golang.org/api/option"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/memo"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

const (
	maxKMSTime = 10 * time.Second
	kmsKeyLife = 5 * time.Minute
	// Google's client holds a connection and cannot be closed, so it is used again.
	googleClientLife = 365 * 24 * time.Hour
)

var (
	errKMSScheme = errors.New("it is not an awskms, azurekms, gcpkms, hashivault or openbao URI")
	hashNames    = map[crypto.Hash]string{crypto.SHA224: "sha224", crypto.SHA384: "sha384", crypto.SHA512: "sha512"}
)

// kmsKeys fetches public keys. Signatures are then verified here, so the host needs no right to call Verify.
type kmsKeys struct {
	keys          memo.SlowCache[string, kmsKey]
	googleClients memo.Cache[string, kms.SignerVerifier]
	googleOptions []option.ClientOption
}

type kmsKey struct{ pem, hash string }

// resolve returns the attestor with Key in place of KMS, and with the key's own hash unless it names one.
func (k *kmsKeys) resolve(ctx context.Context, attestor *images.Attestor) (*images.Attestor, error) {
	if attestor.KMS == "" {
		return attestor, nil
	}
	uri := attestor.KMS
	key, err := k.keys.Get(ctx, uri, maxKMSTime, kmsKeyLife, func(ctx context.Context) (kmsKey, error) {
		key, err := k.fetch(ctx, uri)
		if err != nil && !errors.Is(err, errKMSScheme) {
			// The requester is not shown an SDK's error, which names the host's identity.
			log.Printf("the key %s: %v", uri, err)
			return key, errors.New("the KMS did not give it; Stile's log says why")
		}
		return key, err
	})
	if err != nil {
		return nil, registry.Outage(fmt.Errorf("the key %s: %w", uri, err))
	}
	resolved := *attestor
	resolved.KMS, resolved.Key, resolved.Hash = "", key.pem, cmp.Or(attestor.Hash, key.hash)
	return &resolved, nil
}

func (k *kmsKeys) fetch(ctx context.Context, uri string) (kmsKey, error) {
	client, err := k.open(ctx, uri)
	if err != nil {
		return kmsKey{}, err
	}
	public, err := client.PublicKey(options.WithContext(ctx))
	if err != nil {
		return kmsKey{}, err
	}
	_, algorithm, err := client.CryptoSigner(ctx, nil)
	if err != nil {
		return kmsKey{}, err
	}
	pem, err := cryptoutils.MarshalPublicKeyToPEM(public)
	return kmsKey{string(pem), hashNames[algorithm.HashFunc()]}, err
}

// open avoids kms.Get, which runs a program named after any other scheme.
func (k *kmsKeys) open(ctx context.Context, uri string) (kms.SignerVerifier, error) {
	scheme, _, _ := strings.Cut(uri, "://")
	switch scheme {
	case "awskms":
		return aws.LoadSignerVerifier(ctx, uri)
	case "azurekms":
		return azure.LoadSignerVerifier(ctx, uri)
	case "hashivault", "openbao":
		return hashivault.LoadSignerVerifier(uri, crypto.SHA256, options.WithContext(ctx))
	case "gcpkms":
		return k.googleClients.Get(ctx, uri, func(ctx context.Context) (kms.SignerVerifier, time.Duration, error) {
			client, err := gcp.LoadSignerVerifier(context.WithoutCancel(ctx), uri, k.googleOptions...)
			return client, googleClientLife, err
		})
	}
	return nil, errKMSScheme
}
