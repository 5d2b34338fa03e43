package cosign

import (
	"bytes"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
)

const maxLinks = 64

// links remembers which intermediate certificates are signed by which. Left to itself, x509 would
// try a hundred signatures for each layer whose chain was made to be slow.
type links struct {
	mutex    sync.Mutex
	isSigned map[[2]string]bool
}

// issuedUnder keeps those of a signature's intermediates that descend from a trusted certificate. x509 still judges the chain.
func (l *links) issuedUnder(trusted, brought []*x509.Certificate) ([]*x509.Certificate, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	known := slices.Clone(trusted)
	for i := 0; i < len(known); i++ { // It grows.
		for _, c := range brought {
			if !bytes.Equal(c.RawIssuer, known[i].RawSubject) || slices.ContainsFunc(known, c.Equal) {
				continue
			}
			isSigned, err := l.check(c, known[i])
			if err != nil {
				return nil, err
			}
			if isSigned {
				known = append(known, c)
			}
		}
	}
	return known[len(trusted):], nil
}

func (l *links) check(c, issuer *x509.Certificate) (bool, error) {
	link := [2]string{string(c.Raw), string(issuer.Raw)}
	isSigned, isKnown := l.isSigned[link]
	if isKnown {
		return isSigned, nil
	}
	if len(l.isSigned) == maxLinks {
		return false, unexamined{errors.New("the intermediate certificates are too many to check them all")}
	}
	if l.isSigned == nil {
		l.isSigned = map[[2]string]bool{}
	}
	l.isSigned[link] = c.CheckSignatureFrom(issuer) == nil
	return l.isSigned[link], nil
}
