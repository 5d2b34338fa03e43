package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"

	"github.com/stile-policy/stile/webhook/internal/base/egress"
)

var (
	// ErrNotFound is an answer of 404.
	ErrNotFound = errors.New("not found")
	// ErrDenied is an answer of 401 or 403, to every credential.
	ErrDenied = errors.New("access is denied")

	errCertificate = errors.New("its TLS certificate is not trusted")
)

type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// Outage marks err as saying nothing about the image: something that was needed could not be reached.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outage{err}
}

// IsOutage reports whether err wraps an [Outage], or the end of a context.
func IsOutage(err error) bool {
	return errors.As(err, new(outage)) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// StatusError is the error for an HTTP status. It is nil for 200, and an outage for 408, 429 and 5xx.
func StatusError(status int) error {
	switch status {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d)", ErrDenied, status)
	}
	err := fmt.Errorf("it answered HTTP %d", status)
	if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status/100 == 5 {
		return Outage(err)
	}
	return err
}

// connectionError words err anew, because net/http quotes what a server sent, and the requester sees the text.
func connectionError(err error) error {
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, egress.ErrMetadataAddress):
		return egress.ErrMetadataAddress
	case errors.Is(err, context.Canceled):
		return Outage(context.Canceled)
	case errors.As(err, new(*net.DNSError)):
		return Outage(errors.New("its name could not be resolved"))
	case isNetwork && network.Timeout():
		return Outage(errors.New("it did not answer in time"))
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return Outage(errCertificate)
	case errors.As(err, new(tls.RecordHeaderError)):
		return Outage(errors.New("it does not speak TLS"))
	case errors.Is(err, syscall.ECONNREFUSED):
		return Outage(errors.New("the connection was refused"))
	}
	return Outage(errors.New("the connection failed"))
}
