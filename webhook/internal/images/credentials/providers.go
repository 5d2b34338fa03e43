package credentials

import (
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	ecr "github.com/awslabs/amazon-ecr-credential-helper/ecr-login"
	ecrapi "github.com/awslabs/amazon-ecr-credential-helper/ecr-login/api"
	acr "github.com/chrismellard/docker-credential-acr-env/pkg/registry"
	acrtoken "github.com/chrismellard/docker-credential-acr-env/pkg/token"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/authn/github"
	"github.com/google/go-containerregistry/pkg/v1/google"
)

type provider struct {
	// serves says which registries may be given the host's identity.
	serves          func(host string) bool
	get             func(context.Context, authn.Resource) (authn.AuthConfig, error)
	isPerRepository bool
	// life is well within that of what get returns.
	life time.Duration
}

var providers = map[string]provider{
	// The host's Docker config has its own entry for each registry.
	"default": {serves: func(string) bool { return true }, get: from(authn.DefaultKeychain), isPerRepository: true, life: time.Minute},
	"github":  {serves: func(host string) bool { return host == "ghcr.io" }, get: from(github.Keychain), life: time.Minute},
	"google":  {serves: regexp.MustCompile(`^(gcr\.io|[a-z0-9.-]+\.(gcr\.io|pkg\.dev))$`).MatchString, get: fromGoogle, life: time.Minute},
	"amazon":  {serves: isAmazon, get: fromAmazon, life: 30 * time.Minute},
	// The helper's own pattern is not anchored: it would send the host's token to x.azurecr.io.example.com.
	"azure": {serves: regexp.MustCompile(`^[a-z0-9.-]+\.azurecr\.(io|cn|de|us)$`).MatchString, get: fromAzure, life: 30 * time.Minute},
}

func from(keychain authn.Keychain) func(context.Context, authn.Resource) (authn.AuthConfig, error) {
	return func(ctx context.Context, resource authn.Resource) (authn.AuthConfig, error) {
		authenticator, err := authn.Resolve(ctx, keychain, resource)
		if err != nil {
			return authn.AuthConfig{}, err
		}
		return credentialOf(ctx, authenticator)
	}
}

func credentialOf(ctx context.Context, authenticator authn.Authenticator) (authn.AuthConfig, error) {
	credential, err := authn.Authorization(ctx, authenticator)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return *credential, nil
}

// fromGoogle avoids google.Keychain, which stays anonymous for good if its first try fails.
func fromGoogle(ctx context.Context, _ authn.Resource) (authn.AuthConfig, error) {
	authenticator, err := google.NewEnvAuthenticator(ctx)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return credentialOf(ctx, authenticator)
}

func isAmazon(host string) bool {
	_, err := ecrapi.ExtractRegistry(host)
	return err == nil && !strings.Contains(host, ":")
}

func fromAmazon(_ context.Context, resource authn.Resource) (authn.AuthConfig, error) {
	username, password, err := ecr.NewECRHelper(ecr.WithLogger(io.Discard)).Get(resource.RegistryStr())
	return authn.AuthConfig{Username: username, Password: password}, err
}

func fromAzure(_ context.Context, resource authn.Resource) (authn.AuthConfig, error) {
	principal, settings, err := acrtoken.GetServicePrincipalTokenFromEnvironment()
	if err != nil {
		return authn.AuthConfig{}, err
	}
	token, err := acr.GetRegistryRefreshTokenFromAADExchange(resource.RegistryStr(), principal, settings.Values["AZURE_TENANT_ID"])
	return authn.AuthConfig{Username: "<token>", IdentityToken: token}, err
}
