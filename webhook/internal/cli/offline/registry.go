package offline

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/engine/objects"
	imagehost "github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Registry says how to reach real registries.
type Registry = imagehost.Config

// What to do about an image that nothing describes.
const (
	mockAdvice     = "add it to a Context's images, or pass --registry"
	registryAdvice = "pass --registry"
)

// OpenRegistry has real registries answer for the images that have no mock, unless registry is nil.
// Secrets come from the objects that the cluster has by now, and else through client, which may be nil.
// The first question starts the verifier, and the function that is returned ends it.
func (c *Cluster) OpenRegistry(registry *Registry, client *kube.Client) (stop func()) {
	if registry == nil {
		return func() {}
	}
	config := *registry
	config.Secrets = secretsOf(objects.NewHost(c.Cluster, objects.User{}), client)
	opened := imagehost.New(config)
	// The host keeps no tag's digest, and a run should not ask for it once for each Pod.
	c.Registry = &cachingHost{live: opened}
	return opened.Close
}

func secretsOf(given objects.Host, client *kube.Client) imagehost.SecretReader {
	return func(ctx context.Context, name images.SecretName) (imagehost.Secret, error) {
		secret, isGiven, err := findSecret(ctx, &given, name)
		switch {
		case isGiven || err != nil:
			return secret, err
		case client != nil:
			return imagehost.ClusterSecrets(client)(ctx, name)
		}
		return secret, errors.New("it is not among the resources")
	}
}

// findSecret folds stringData into data, as the API server does.
func findSecret(ctx context.Context, given *objects.Host, name images.SecretName) (_ imagehost.Secret, isGiven bool, err error) {
	data, err := given.Lookup(ctx, engine.Query{Type: engine.QueryResources, APIVersion: "v1", Kind: "Secret", Name: name.Name})
	var namesakes []struct {
		imagehost.Secret
		Metadata   struct{ Namespace string }
		StringData map[string]string
	}
	if err == nil {
		err = json.Unmarshal(data.JSON(), &namesakes)
	}
	if err != nil {
		return imagehost.Secret{}, false, err
	}
	for _, found := range namesakes {
		if found.Metadata.Namespace != name.Namespace {
			continue
		}
		if found.Data == nil {
			found.Data = map[string][]byte{}
		}
		for key, text := range found.StringData {
			found.Data[key] = []byte(text)
		}
		return found.Secret, true, nil
	}
	return imagehost.Secret{}, false, nil
}
