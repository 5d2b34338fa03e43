package host

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/base/flight"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// secretTTL is how long a key or a credential can still be used after its Secret has changed.
	secretTTL                   = 5 * time.Second
	maxSecrets, maxSecretsBytes = 1000, 4 << 20
	publicKeyField              = "cosign.pub"
)

// Secret is the part of a Kubernetes Secret that a [Host] reads.
type Secret struct {
	Type string            `json:"type"`
	Data map[string][]byte `json:"data"`
}

// SecretReader reads one Secret.
type SecretReader func(ctx context.Context, name images.SecretName) (Secret, error)

// ClusterSecrets reads each Secret by its name, and so needs no right to list or watch.
func ClusterSecrets(client *kube.Client) SecretReader {
	return func(ctx context.Context, name images.SecretName) (secret Secret, err error) {
		err = client.Get(ctx, kube.Secrets.Path(name.Namespace, name.Name), &secret)
		return secret, err
	}
}

// secrets keeps, for a moment, the keys and credentials of the Secrets that were named.
type secrets struct {
	reader  SecretReader
	kept    *cache[images.SecretName, *content]
	flights flight.Group[images.SecretName, *content]
}

// content is all that is kept of a Secret.
type content struct {
	publicKey    string
	dockerConfig json.RawMessage
	// hash is of both. It is zero with err.
	hash [sha256.Size]byte
	err  error
}

type secretVersion struct {
	name images.SecretName
	hash [sha256.Size]byte
}

func newSecrets(reader SecretReader) *secrets {
	return &secrets{reader: reader, kept: newCache[images.SecretName, *content](secretTTL, maxSecrets, maxSecretsBytes)}
}

// areKept is areCurrent if that needs no call.
func (s *secrets) areKept(versions []secretVersion) bool {
	return !slices.ContainsFunc(versions, func(version secretVersion) bool {
		kept, isKept := s.kept.get(version.name)
		return !isKept || kept.hash != version.hash
	})
}

func (s *secrets) areCurrent(ctx context.Context, versions []secretVersion) bool {
	return !slices.ContainsFunc(versions, func(version secretVersion) bool { return s.get(ctx, version.name).hash != version.hash })
}

func (s *secrets) get(ctx context.Context, name images.SecretName) *content {
	if kept, isKept := s.kept.get(name); isKept {
		return kept
	}
	read, err := s.flights.Share(ctx, name, func(ctx context.Context) (*content, error) {
		read := s.read(ctx, name)
		if ctx.Err() == nil {
			s.kept.put(name.Namespace, name, read, len(name.Name)+len(read.publicKey)+len(read.dockerConfig))
		}
		return read, nil
	})
	if err != nil {
		return unreadable(name, err)
	}
	return read
}

func (s *secrets) read(ctx context.Context, name images.SecretName) *content {
	if s.reader == nil {
		return unreadable(name, errors.New("there is no cluster"))
	}
	if !isName(name.Namespace) || !isName(name.Name) {
		return unreadable(name, errors.New("its name is not valid"))
	}
	secret, err := s.reader(ctx, name)
	if kube.IsUnauthorized(err) {
		err = fmt.Errorf("the right to get secrets in %s is not granted to Stile (the chart's imageVerification.secretNamespaces)", name.Namespace)
	}
	if err != nil {
		return unreadable(name, err)
	}
	read := &content{publicKey: string(secret.Data[publicKeyField]), dockerConfig: dockerConfigOf(secret)}
	read.hash = sha256.Sum256(fmt.Appendf(nil, "%q%s", read.publicKey, read.dockerConfig))
	return read
}

func unreadable(name images.SecretName, err error) *content {
	return &content{err: fmt.Errorf("the Secret %.63s/%.253s cannot be read: %w", name.Namespace, name.Name, err)}
}

// isName keeps a name, which a request chooses, from standing for another path, such as that of the list.
func isName(name string) bool {
	const longest = 253
	return name != "" && name[0] != '.' && len(name) <= longest && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == ""
}

// dockerConfigOf returns {"auths": {…}}, or nil. It leaves out the rest, such as the names of programs to run.
func dockerConfigOf(secret Secret) json.RawMessage {
	var config struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	var err error
	switch secret.Type {
	case "kubernetes.io/dockerconfigjson":
		err = json.Unmarshal(secret.Data[".dockerconfigjson"], &config)
	case "kubernetes.io/dockercfg":
		err = json.Unmarshal(secret.Data[".dockercfg"], &config.Auths)
	}
	if err != nil || config.Auths == nil {
		return nil
	}
	text, _ := json.Marshal(config) // It has just been parsed.
	return text
}
