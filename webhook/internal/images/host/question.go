package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/protocol"
)

// maxCredentialBytes bounds the Docker configurations of one question.
const maxCredentialBytes = 1 << 20

// prepared is a question whose Secrets have been read.
type prepared struct {
	protocol.Question
	keyVersions, credentialVersions []secretVersion
	// unread says why Secrets with credentials were passed over, as the kubelet passes over them.
	unread []error
}

func (h *Host) prepare(ctx context.Context, wanted key) (*prepared, error) {
	p := &prepared{Question: protocol.Question{Ask: wanted.Ask, Image: wanted.Image, AttestationType: wanted.AttestationType}}
	var attestor images.Attestor
	var own images.Credentials
	err := errors.Join(json.Unmarshal([]byte(cmp.Or(wanted.Attestor, "{}")), &attestor), json.Unmarshal([]byte(cmp.Or(wanted.Credentials, "{}")), &own))
	if err != nil {
		return nil, err
	}
	if err := checkConfined(wanted.policyNamespace, attestor, own); err != nil {
		return nil, err
	}
	home := cmp.Or(wanted.policyNamespace, h.config.Namespace)
	names := slices.Concat(attestor.Secrets, own.Secrets)
	for name := range strings.FieldsFuncSeq(wanted.pullSecrets, func(r rune) bool { return r == ',' }) {
		names = append(names, images.SecretName{Namespace: wanted.pullNamespace, Name: name})
	}
	p.AllowInsecure = own.AllowInsecure || h.config.AllowInsecure
	if wanted.policyNamespace == "" {
		names = append(names, h.config.PullSecrets...)
		p.Providers = slices.Concat(own.Providers, h.config.Providers)
	}
	p.addCredentials(ctx, h.secrets, home, names)
	if wanted.Attestor == "" {
		return p, nil
	}
	p.Attestor = &attestor
	return p, p.addKey(ctx, h.secrets, home)
}

// checkConfined repeats a check of the engine's, since this is where Stile's own rights are used.
func checkConfined(namespace string, attestor images.Attestor, own images.Credentials) error {
	if namespace == "" {
		return nil
	}
	if attestor.KMS != "" || attestor.TUFRootPath != "" || len(own.Providers) > 0 {
		return errors.New("a namespaced policy cannot use a KMS, a credential provider or the path of a TUF root")
	}
	for _, name := range slices.Concat(attestor.Secrets, own.Secrets, []images.SecretName{attestor.KeySecret}) {
		if name.Namespace != "" && name.Namespace != namespace {
			return fmt.Errorf("a policy in %s cannot use the Secret %s/%s", namespace, name.Namespace, name.Name)
		}
	}
	return nil
}

func (p *prepared) addCredentials(ctx context.Context, from *secrets, home string, names []images.SecretName) {
	room := maxCredentialBytes
	for _, name := range names {
		name.Namespace = cmp.Or(name.Namespace, home)
		read := from.get(ctx, name)
		p.credentialVersions = append(p.credentialVersions, secretVersion{name, read.hash})
		switch {
		case read.err != nil:
			p.unread = append(p.unread, read.err)
		case read.dockerConfig == nil:
			p.unread = append(p.unread, fmt.Errorf("the Secret %s/%s has no Docker configuration", name.Namespace, name.Name))
		case len(read.dockerConfig) > room:
			p.unread = append(p.unread, fmt.Errorf("the Secret %s/%s takes the credentials over %d bytes", name.Namespace, name.Name, maxCredentialBytes))
		default:
			p.DockerConfigs = append(p.DockerConfigs, read.dockerConfig)
			room -= len(read.dockerConfig)
		}
	}
}

func (p *prepared) addKey(ctx context.Context, from *secrets, home string) error {
	name := p.Attestor.KeySecret
	if name == (images.SecretName{}) {
		return nil
	}
	name.Namespace = cmp.Or(name.Namespace, home)
	read := from.get(ctx, name)
	if read.err != nil {
		return read.err
	}
	if read.publicKey == "" {
		return fmt.Errorf("the Secret %s/%s has no %s", name.Namespace, name.Name, publicKeyField)
	}
	p.Attestor.Key, p.Attestor.KeySecret = read.publicKey, images.SecretName{}
	p.keyVersions = []secretVersion{{name, read.hash}}
	return nil
}
