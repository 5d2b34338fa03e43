package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/stile-policy/stile/webhook/internal/serving/caller"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// clientCertificateFlags have callers known by their certificates, in place of their addresses.
type clientCertificateFlags struct{ caller.Certificates }

func (f *clientCertificateFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.CAFile, "client-ca", "", "answer only callers with a client certificate from the CA in this PEM `FILE`")
	flags.StringSliceVar(&f.Names, "client-name", nil, "a common `NAME` or DNS name that such a certificate may have")
}

func (f *clientCertificateFlags) check() error {
	if (f.CAFile == "") != (len(f.Names) == 0) {
		return errors.New("--client-ca and --client-name go together: a cluster's CA also signs its users' certificates")
	}
	if f.CAFile == "" {
		return nil
	}
	if err := f.CheckCA(); err != nil {
		return fmt.Errorf("--client-ca: %w", err)
	}
	return nil
}

func (f *clientCertificateFlags) applyTo(config *server.Config) {
	if f.CAFile != "" {
		config.AsksForCertificate, config.CheckCaller = true, f.Check
	}
}
