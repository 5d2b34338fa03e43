package verifier

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/webhook/internal/images/registry"
)

func newKey(t *testing.T) (*ecdsa.PublicKey, string) {
	key, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	pem, err := cryptoutils.MarshalPublicKeyToPEM(key.Public())
	require.NoError(t, err)
	return &key.PublicKey, string(pem)
}

func assertResolves(t *testing.T, keys *kmsKeys, uri, pem, hash string) {
	t.Helper()
	resolved, err := keys.resolve(t.Context(), &images.Attestor{KMS: uri, IgnoreTlog: true})
	require.NoError(t, err)
	assert.Equal(t, &images.Attestor{Key: pem, Hash: hash, IgnoreTlog: true}, resolved)
}

func TestAKeyComesFromVaultOnce(t *testing.T) {
	_, pem := newKey(t)
	var calls atomic.Int32
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		if r.URL.Path != "/v1/transit/keys/release" {
			http.Error(w, `{"errors":["private text"]}`, http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"data":{"latest_version":1,"keys":{"1":{"name":"P-384","public_key":%q}}}}`, pem)
	}))
	defer mock.Close()
	t.Setenv("VAULT_ADDR", mock.URL)
	t.Setenv("VAULT_TOKEN", "token")
	keys := new(kmsKeys)
	assertResolves(t, keys, "hashivault://release", pem, "")
	assertResolves(t, keys, "hashivault://release", pem, "")
	assert.EqualValues(t, 1, calls.Load())

	_, err := keys.resolve(t.Context(), &images.Attestor{KMS: "hashivault://other"})
	require.True(t, registry.IsOutage(err))
	assert.NotContains(t, err.Error(), "private")
}

func TestAKeyComesFromAmazonWithItsHash(t *testing.T) {
	key, pem := newKey(t)
	der, err := x509.MarshalPKIXPublicKey(key)
	require.NoError(t, err)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"PublicKey":%q,"KeyMetadata":{"KeyId":"id","SigningAlgorithms":["ECDSA_SHA_384"]}}`, base64.StdEncoding.EncodeToString(der))
	}))
	defer mock.Close()
	for key, value := range map[string]string{
		"AWS_ENDPOINT_URL": mock.URL, "AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "", "HOME": t.TempDir(),
	} {
		t.Setenv(key, value)
	}
	assertResolves(t, new(kmsKeys), "awskms:///alias/release", pem, "sha384")
}

// The mock makes no challenge, so the SDK looks for no credential.
func TestAKeyComesFromAzureWithItsHash(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only there can SSL_CERT_FILE make the SDK trust the mock")
	}
	key, pem := newKey(t)
	point, err := key.Bytes()
	require.NoError(t, err)
	mock := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		encode := base64.RawURLEncoding.EncodeToString
		fmt.Fprintf(w, `{"key":{"kty":"EC","crv":"P-384","x":%q,"y":%q}}`, encode(point[1:49]), encode(point[49:]))
	}))
	defer mock.Close()
	authority, err := cryptoutils.MarshalCertificateToPEM(mock.Certificate())
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(path, authority, 0o600))
	t.Setenv("SSL_CERT_FILE", path)
	assertResolves(t, new(kmsKeys), "azurekms://"+mock.Listener.Addr().String()+"/release", pem, "sha384")
}

type googleMock struct {
	kmspb.UnimplementedKeyManagementServiceServer
	pem string
}

func (googleMock) GetCryptoKey(context.Context, *kmspb.GetCryptoKeyRequest) (*kmspb.CryptoKey, error) {
	return &kmspb.CryptoKey{Purpose: kmspb.CryptoKey_ASYMMETRIC_SIGN}, nil
}

func (googleMock) GetCryptoKeyVersion(_ context.Context, r *kmspb.GetCryptoKeyVersionRequest) (*kmspb.CryptoKeyVersion, error) {
	return &kmspb.CryptoKeyVersion{Name: r.GetName(), Algorithm: kmspb.CryptoKeyVersion_EC_SIGN_P384_SHA384}, nil
}

func (m googleMock) GetPublicKey(context.Context, *kmspb.GetPublicKeyRequest) (*kmspb.PublicKey, error) {
	return &kmspb.PublicKey{Pem: m.pem}, nil
}

func TestAKeyComesFromGoogleWithItsHash(t *testing.T) {
	_, pem := newKey(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	mock := grpc.NewServer()
	kmspb.RegisterKeyManagementServiceServer(mock, googleMock{pem: pem})
	go func() { _ = mock.Serve(listener) }()
	defer mock.Stop()
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = connection.Close() }()
	keys := &kmsKeys{googleOptions: []option.ClientOption{option.WithGRPCConn(connection)}}
	assertResolves(t, keys, "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys/k/versions/1", pem, "sha384")
}

func TestNoOtherKMSIsKnown(t *testing.T) {
	_, err := new(kmsKeys).resolve(t.Context(), &images.Attestor{KMS: "other://release"})
	assert.ErrorIs(t, err, errKMSScheme)
	assert.True(t, registry.IsOutage(err))
}
