package jmespath

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

func TestEveryDocumentedOverloadIsCalled(t *testing.T) {
	root := value.MustParse(`{"certificate": ` + strconv.Quote(newCertificate(t)) + `}`)
	m := newMachine(t)
	m.Now = func() time.Time { return time.Date(2030, 5, 1, 10, 0, 0, 0, time.FixedZone("", -4*3600)) }
	given := map[string][]types{} // by function, what each parameter has been given
	for _, line := range readOutcomes(t, "testdata/functions.txt") {
		checkOutcome(t, m, root, line)
		text, _, _ := strings.Cut(line, " => ")
		call := mustCompile(t, text).syntax()
		for call.form != formFunction {
			call = call.children[0]
		}
		f := functions[call.name]
		if given[f.name] == nil {
			given[f.name] = make([]types, len(f.params))
		}
		for i, arg := range call.children {
			given[f.name][f.param(i)] |= typesOf(t, m, root, arg)
		}
	}
	for name, f := range functions {
		require.Contains(t, given, name, "testdata/functions.txt does not list this function")
		for i, param := range f.params {
			assert.Empty(t, (param &^ given[name][i]).String(), "no call gives this type to %s as argument #%d", name, i+1)
		}
	}
}

// typesOf returns each type that an argument has: a list of numbers is also a list.
func typesOf(t *testing.T, m *Machine, root value.Value, arg *syntax) (all types) {
	if arg.form == formReference {
		return anExpression
	}
	v, err := new(compiler).compile(arg).eval(m, root)
	require.NoError(t, err)
	for one := aNull; one < anExpression; one <<= 1 {
		if one.accept(v) {
			all |= one
		}
	}
	return all
}

func newCertificate(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "app.test"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
