package credentials

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/images/registry"
	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

// offered lists a keychain's credentials as "user:password", and its errors. It calls no registry.
func offered(t *testing.T, keychain registry.Keychain, repository string) (list []string) {
	parsed, err := name.NewRepository(repository)
	require.NoError(t, err)
	for credential, err := range keychain(t.Context(), parsed) {
		if err != nil {
			list = append(list, err.Error())
			continue
		}
		list = append(list, credential.Username+":"+credential.Password)
	}
	return list
}

func secrets(configs ...string) registry.Keychain {
	var raw []json.RawMessage
	for _, config := range configs {
		raw = append(raw, json.RawMessage(config))
	}
	return new(Source).Keychain(raw, nil)
}

func config(key, username string) string {
	return fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":"p"}}}`, key, username)
}

func writeFile(t *testing.T, base, content string) string {
	path := filepath.Join(t.TempDir(), base)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEntriesMatchAsInTheKubelet(t *testing.T) {
	for _, c := range []struct {
		key, repository string
		want            bool
	}{
		{"example.com", "example.com/app", true},
		{"https://example.com/v1/", "example.com/app", true},
		{"http://example.com/v2/team", "example.com/team/app", true},
		{"example.com/team", "example.com/other/app", false},
		{"example.com", "example.com.test/app", false},
		{"example.com", "a.example.com/app", false},
		{"*.example.com", "a.example.com/app", true},
		{"*.example.com", "a.b.example.com/app", false},
		{"*.example.com", "example.com/app", false},
		{"eu-*.example.*", "eu-1.example.test/app", true},
		{"example.com", "example.com:5000/app", false},
		{"example.com:5000", "example.com/app", false},
		{"*.example.com:5000", "a.example.com:5000/app", true},
		{"[::1]:5000", "[::1]:5000/app", true},
		{"https://index.docker.io/v1/", "docker.io/nginx", true},
		{"docker.io/library", "nginx", true},
		{"registry-1.docker.io", "team/app", true},
		{"docker.io", "example.com/app", false},
		{"", "example.com/app", false},
	} {
		assert.Equal(t, c.want, len(offered(t, secrets(config(c.key, "u")), c.repository)) == 1, c)
	}
}

func TestTheMostSpecificEntryComesFirst(t *testing.T) {
	keychain := secrets(config("*.example.com", "glob"), config("a.example.com", "host"), config("a.example.com", "second"), config("a.example.com/team", "path"))
	assert.Equal(t, []string{"path:p", "host:p", "second:p", "glob:p"}, offered(t, keychain, "a.example.com/team/app"))
}

func TestAMalformedSecretIsReportedAndHidesNoOther(t *testing.T) {
	auth := func(encoded string) string {
		return `{"auths":{"example.com":{"username":"x","auth":"` + encoded + `"}}}`
	}
	assert.Equal(t, []string{errMalformed.Error(), "u:p:q", "u:p:q", errMalformed.Error()},
		offered(t, secrets("[", auth("private!"), auth("dTpwOnE="), auth("dTpwOnE")), "example.com/app"))
}

func TestTheNextSecretIsTriedAfterADenial(t *testing.T) {
	server := testregistry.Start(t, testregistry.Options{Username: "user", Password: "hunter2"})
	image := server.PushImage("app:v1")
	_, err := new(registry.Pool).Client(secrets(config(server.Host, "stale"), string(server.DockerConfig())), false).Manifest(t.Context(), image)
	assert.NoError(t, err)
	_, err = new(registry.Pool).Client(secrets("["), false).Manifest(t.Context(), image)
	assert.ErrorContains(t, err, "access is denied (HTTP 401), and a pull Secret is malformed")
}

func TestAProviderServesOnlyItsOwnRegistries(t *testing.T) {
	for providerName, hosts := range map[string][]string{
		"amazon": {"123456789012.dkr.ecr.eu-west-1.amazonaws.com", "public.ecr.aws"},
		"azure":  {"example.azurecr.io"},
		"github": {"ghcr.io"},
		"google": {"gcr.io", "eu.gcr.io", "europe-docker.pkg.dev"},
	} {
		serves := providers[providerName].serves
		for _, host := range hosts {
			assert.True(t, serves(host), host)
			assert.False(t, serves(host+".example.com"), host)
			assert.False(t, serves(host+":8443"), host)
		}
		require.False(t, serves("example.com"))
		assert.Empty(t, offered(t, new(Source).Keychain(nil, []string{providerName}), "example.com/app"))
	}
}

func TestAProviderCannotHangAQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan authn.AuthConfig)
		defer close(release)
		providers["stuck"] = provider{serves: func(string) bool { return true }, get: func(context.Context, authn.Resource) (authn.AuthConfig, error) { return <-release, nil }}
		defer delete(providers, "stuck")
		assert.Equal(t, []string{"the provider stuck did not answer in time", `there is no credential provider "other"`},
			offered(t, new(Source).Keychain(nil, []string{"stuck", "other"}), "example.com/app"))
	})
}

func TestTheDefaultAndGitHubProviders(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", filepath.Dir(writeFile(t, "config.json", config("example.com", "docker"))))
	t.Setenv("GITHUB_ACTOR", "actor")
	t.Setenv("GITHUB_TOKEN", "token")
	keychain := new(Source).Keychain(nil, []string{"default", "github"})
	assert.Equal(t, []string{"docker:p"}, offered(t, keychain, "example.com/app"))
	assert.Equal(t, []string{"actor:token"}, offered(t, keychain, "ghcr.io/example/app"))
	assert.Empty(t, offered(t, keychain, "other.test/app"))
}

func TestTheGoogleProviderGetsATokenAndQuotesNoRefusal(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("refresh_token") != "good" {
			http.Error(w, "private text", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"granted","expires_in":3600}`)
	}))
	defer mock.Close()
	for _, c := range [][2]string{{"bad", "the provider google has no credential"}, {"good", "_token:granted"}} {
		account := fmt.Sprintf(`{"type":"authorized_user","client_id":"id","client_secret":"s","refresh_token":%q,"token_uri":%q}`, c[0], mock.URL)
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, "account.json", account))
		assert.Equal(t, []string{c[1]}, offered(t, new(Source).Keychain(nil, []string{"google"}), "gcr.io/example/app"))
	}
}

func TestTheAmazonProviderIsAskedOnceForARegistry(t *testing.T) {
	const host = "123456789012.dkr.ecr.eu-west-1.amazonaws.com"
	calls := make(chan string, 8)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls <- r.Header.Get("Authorization")
		fmt.Fprintf(w, `{"authorizationData":[{"authorizationToken":%q,"proxyEndpoint":"https://%s","expiresAt":%d}]}`,
			base64.StdEncoding.EncodeToString([]byte("AWS:granted")), host, time.Now().Add(time.Hour).Unix())
	}))
	defer mock.Close()
	for key, value := range map[string]string{
		"HOME": t.TempDir(), "AWS_ENDPOINT_URL": mock.URL, "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ECR_DISABLE_CACHE": "true", "AWS_PROFILE": "",
	} {
		t.Setenv(key, value)
	}
	keychain := new(Source).Keychain(nil, []string{"amazon"})
	assert.Equal(t, []string{"AWS:granted"}, offered(t, keychain, host+"/one"))
	assert.Equal(t, []string{"AWS:granted"}, offered(t, keychain, host+"/two"))
	require.Len(t, calls, 1)
	assert.Contains(t, <-calls, "/eu-west-1/ecr/")
}

func TestTheAzureProviderExchangesItsToken(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only there can SSL_CERT_FILE make the helper trust the mock")
	}
	mock := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/oauth2/exchange" {
			fmt.Fprintf(w, `{"refresh_token":"for %s"}`, r.FormValue("access_token"))
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":"3600","expires_on":"%d"}`, r.FormValue("client_id"), time.Now().Add(time.Hour).Unix())
	}))
	defer mock.Close()
	for key, value := range map[string]string{
		"SSL_CERT_FILE":     writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mock.Certificate().Raw}))),
		"AZURE_ENVIRONMENT": "AZURESTACKCLOUD", "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "secret",
		"AZURE_ENVIRONMENT_FILEPATH": writeFile(t, "cloud.json", fmt.Sprintf(`{"activeDirectoryEndpoint":%q,"resourceManagerEndpoint":%[1]q}`, mock.URL)),
	} {
		t.Setenv(key, value)
	}
	host, err := name.NewRegistry(mock.Listener.Addr().String())
	require.NoError(t, err)
	credential, err := fromAzure(t.Context(), host)
	require.NoError(t, err)
	assert.Equal(t, "for client", credential.IdentityToken)
}
