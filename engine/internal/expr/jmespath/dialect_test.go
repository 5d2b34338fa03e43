package jmespath

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
)

var document = value.MustParse(`{
	"a": {"b": 1}, "s": "x", "n": null, "e": [],
	"l": [{"x": 2, "k": "b"}, {"k": "a"}, {"x": 1, "k": "a"}],
	"m": [[1, null], null, [[2]], 3]
}`)

// objectScope offers an object's members as variables.
type objectScope struct{ object value.Value }

func (s *objectScope) Variable(name string) (value.Value, error) { return s.object.Get(name), nil }
func (s *objectScope) Root() (value.Value, error)                { return s.object, nil }

func newMachine(t testing.TB) *Machine {
	m := &Machine{Arena: new(value.Arena)}
	m.Meter.Start(t.Context(), m.Arena)
	return m
}

func mustCompile(t testing.TB, text string) *Expression {
	t.Helper()
	e, err := Compile(text)
	require.NoError(t, err, text)
	return e
}

// checkOutcome takes a line in the form of testdata/dialect.txt, and checks it
// on root both as a document and as a Scope.
func checkOutcome(t *testing.T, m *Machine, root value.Value, line string) {
	t.Helper()
	text, want, _ := strings.Cut(line, " => ")
	e := mustCompile(t, text)
	check := func(got value.Value, err error) {
		t.Helper()
		switch key, missing := strings.CutPrefix(want, "missing "); {
		case missing:
			assert.EqualError(t, err, `Unknown key "`+key+`" in path`, text)
			assert.True(t, IsMissingKey(err), text)
		case want == "error":
			assert.True(t, err != nil && !IsMissingKey(err), "%s gave %s, %v", text, got, err)
		case assert.NoError(t, err, text):
			assert.True(t, got.Exists() && value.Equal(value.MustParse(want), got), "%s gave %s, not %s", text, got, want)
		}
	}
	const mark = 7
	outer := m.Arena.NewList()
	outer.Add(m.Arena.Int(mark))
	check(e.Search(m, root))
	check(e.Eval(m, &objectScope{root}))
	assert.Equal(t, 1, outer.Done().Len(), "%s left items on the arena's stack", text)
}

func checkOutcomes(t *testing.T, m *Machine, root value.Value, lines ...string) {
	t.Helper()
	for _, line := range lines {
		checkOutcome(t, m, root, line)
	}
}

// readOutcomes returns a file's lines, less the comments.
func readOutcomes(t *testing.T, path string) (lines []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestOutcomesEqualKyvernos(t *testing.T) {
	for _, line := range readOutcomes(t, "testdata/dialect.txt") {
		checkOutcome(t, newMachine(t), document, line)
	}
}

func TestToStringWritesNumbersOneWay(t *testing.T) {
	checkOutcomes(t, newMachine(t), document,
		"to_string(`1.0`) => \"1\"",
		"to_string(`[2.50, 1e3, 0.0, 1E-7, 9007199254740993]`) => \"[2.5,1000,0,1e-7,9007199254740993]\"",
	)
}

// Here Kyverno panics, loses precision or contradicts the specification.
func TestOutcomesBeyondKyvernos(t *testing.T) {
	checkOutcomes(t, newMachine(t), document,
		`a.*.to_string(@) => ["1"]`,
		`contains(l, {k: 'a'}) => true`,
		`merge(a, n) => error`,
		`avg(e) => null`,
		"compare('a', 'a') == `0` => true",
		`keys({b: s, a: s}) => ["b", "a"]`,
		"add(`9007199254740992`, `1`) => 9007199254740993",
		"multiply(`3037000499`, `3037000499`) => 9223372030926249001",
		"add(`9223372036854775807`, `1`) => 9.223372036854775808e18",
		"divide(`-9223372036854775808`, `-1`) => 9.223372036854775808e18",
		"abs(`-9007199254740993`) => 9007199254740993",
		"`9007199254740993` > `9007199254740992` => true",
		"regex_match('^1000680001$', `1000680001`) => true",
		"multiply(`1e308`, `10`) => error",
		"multiply('1E', `1000`) => \"1e21\"",
		"multiply('1n', `0.5`) => \"500e-12\"",
		`add('1e999999999', '1') => error`,
		`add('2562047h', '2562047h') => error`,
		"m[::9223372036854775807] => [[1, null]]",
		`[sort_by(l, &k)[0].k, l[0].k] => ["a", "b"]`,
		`map(&k, items(a, 'k', 'v')) => ["b"]`,
		`to_number('Inf') => null`,
		"round(`2.5`, `400`) => 2.5",
		"round(`9007199254740993`, `1`) => 9007199254740993",
		"truncate(s, `1e19`) => \"x\"",
		`modulo('9223372036854775807', '5') => "2"`,
		`semver_compare('1.0.0', '2.0.0 || || 3.0.0') => error`,
	)
}

func TestMachineSuppliesTheSurroundings(t *testing.T) {
	m := newMachine(t)
	checkOutcomes(t, m, document, `is_external_url('http://inner.test') => error`, `is_external_url('http://localhost') => false`)

	m.Now = func() time.Time { return time.Date(2030, 1, 2, 3, 0, 0, 0, time.FixedZone("", 3600)) }
	m.Images = image.Config{DefaultRegistry: "registry.test"}
	m.LookupHost = func(name string) ([]netip.Addr, error) {
		public := netip.MustParseAddr("192.0.2.1")
		switch name {
		case "outer.test":
			return []netip.Addr{public}, nil
		case "inner.test":
			return []netip.Addr{public, netip.MustParseAddr("10.0.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}
	checkOutcomes(t, m, document,
		`time_now() => "2030-01-02T03:00:00+01:00"`,
		`time_now_utc() => "2030-01-02T02:00:00Z"`,
		`time_since('', '2030-01-02T00:00:00Z', '') => "2h0m0s"`,
		`image_normalize('app') => "registry.test/app:latest"`,
		`is_external_url('https://outer.test/x') => true`,
		`is_external_url('https://inner.test/x') => false`,
		`is_external_url('https://other.test/x') => error`,
	)
}

func TestRandomMatchesItsPatternAndVaries(t *testing.T) {
	for _, pattern := range []string{`[a-f0-9]{32}`, `(ab|c[xy]){40,50}\.z?`, `\d{30}.+`, `[^a-z]{20}`} {
		e, seen := mustCompile(t, "random(@)"), map[string]bool{}
		for range 20 {
			got, err := e.Search(newMachine(t), value.OfString(pattern))
			require.NoError(t, err)
			assert.Regexp(t, "^(?:"+pattern+")$", got.Str())
			seen[got.Str()] = true
		}
		assert.Len(t, seen, 20, pattern)
	}
}

func TestX509Decode(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	subject := pkix.Name{CommonName: "app.test"}
	template := &x509.Certificate{SerialNumber: big.NewInt(7), Subject: subject, NotAfter: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, key)
	require.NoError(t, err)
	encode := func(kind string, der []byte) value.Value {
		return value.OfString(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	m := newMachine(t)
	shared := `x509_decode(@).[Subject.CommonName, PublicKey.E, PublicKey.N] => ["app.test", 65537, "` + key.N.String() + `"]`
	checkOutcomes(t, m, encode("CERTIFICATE", certificate), shared, `x509_decode(@).[SerialNumber, NotAfter] => [7, "2030-01-02T00:00:00Z"]`)
	checkOutcomes(t, m, encode("CERTIFICATE REQUEST", request), shared)
	checkOutcomes(t, m, encode("CERTIFICATE", request), `x509_decode(@) => error`)
	checkOutcomes(t, m, encode("PUBLIC KEY", certificate), `x509_decode(@) => error`)
}
