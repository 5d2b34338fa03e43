package registry

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/egress"
)

const (
	maxRedirects = 5
	maxCallTime  = 30 * time.Second
	maxBodyBytes = 32 << 20
)

var errRedirects = fmt.Errorf("it redirects more than %d times", maxRedirects)

// connections is shared by all calls. It sets no limit per host, so that no image waits for another.
var connections = &http.Transport{
	Proxy:             http.ProxyFromEnvironment,
	DialContext:       (&net.Dialer{Control: egress.RefuseMetadataAddress, Timeout: 10 * time.Second}).DialContext,
	ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second, MaxResponseHeaderBytes: 64 << 10,
	MaxIdleConns: 128, MaxIdleConnsPerHost: 32, IdleConnTimeout: 90 * time.Second,
	HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
}

// HTTPClient is for servers other than registries. It refuses link-local and metadata addresses, and
// bounds a call's time, redirects and body. A failed connection is an [Outage]; for a status, see [StatusError].
func HTTPClient() *http.Client {
	return &http.Client{
		Transport: roundTripper(roundTrip), Timeout: maxCallTime,
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return errRedirects
			}
			return nil
		},
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func roundTrip(request *http.Request) (*http.Response, error) {
	if namesMetadataAddress(request.URL) {
		return nil, egress.ErrMetadataAddress
	}
	response, err := connections.RoundTrip(request)
	if err != nil {
		return nil, connectionError(err)
	}
	response.Body = boundedBody{http.MaxBytesReader(nil, response.Body, maxBodyBytes)}
	return response, nil
}

// namesMetadataAddress matters behind a proxy, where the dialer sees only the proxy's address.
func namesMetadataAddress(target *url.URL) bool {
	ip, err := netip.ParseAddr(target.Hostname())
	return err == nil && egress.IsMetadataAddress(ip)
}

type boundedBody struct{ io.ReadCloser }

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case errors.As(err, new(*http.MaxBytesError)):
		return n, tooLarge(maxBodyBytes)
	}
	return n, connectionError(err)
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the answer is over the limit of %d bytes", limit)
}

func isLoopback(target *url.URL) bool {
	ip, err := netip.ParseAddr(target.Hostname())
	return err == nil && ip.IsLoopback() || strings.EqualFold(target.Hostname(), "localhost")
}

func isSameOrigin(a, b *url.URL) bool {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(strings.TrimSuffix(a.Host, defaultPort), strings.TrimSuffix(b.Host, defaultPort))
}
