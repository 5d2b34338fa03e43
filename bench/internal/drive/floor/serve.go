package floor

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/loopback"
)

// Main is a program that serves a handler on loopback, over TLS. A peer that is
// served by it differs from the floor only in its handler.
func Main(name string, handler http.Handler) {
	listen := flag.String("listen", "127.0.0.1:0", "the loopback `address` to serve on")
	cert := flag.String("tls-cert", "", "the certificate, a PEM `file` (required)")
	key := flag.String("tls-key", "", "its private key, a PEM `file` (required)")
	flag.Parse()
	fmt.Fprintln(os.Stderr, name+":", serve(handler, *listen, *cert, *key))
	os.Exit(1)
}

func serve(handler http.Handler, address, certFile, keyFile string) error {
	if certFile == "" || keyFile == "" {
		return errors.New("--tls-cert and --tls-key are required")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return err
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if err := loopback.Check(host); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "serving on https://%s\n", listener.Addr())
	server := http.Server{
		Handler:           handler,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}},
		ReadHeaderTimeout: 10 * time.Second,
	}
	return server.ServeTLS(listener, "", "")
}
