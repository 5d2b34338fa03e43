//go:build e2e

package jmespath

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// pool holds the arguments for one sort of parameter. Each is JSON, or an
// expression: one that starts with & is passed as such, and one after = is computed.
type pool []string

func words(text string) pool { return strings.Fields(text) }

func texts(all ...string) (quoted pool) {
	for _, text := range all {
		quoted = append(quoted, encode(text))
	}
	return quoted
}

// encode takes only what JSON can hold.
func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

var (
	numbers = words(`0 1 2 3 7 10 100 1024 -1 -2 -7 0.5 -0.5 1.5 2.5 -2.5 0.1 0.3 2.675 1.0 1e3 1e-7 -0.001 -0.0 123456.789 3.141592653589793
		65534 16777217 1000680001 4294967296 9007199254740991 9007199254740993 -9223372036854775808 1e18 1e21 1e308 -1e300 5e-324`)
	counts = words(`0 0 1 1 2 2 3 4 5 10 15 22 30 63 400 -1 -5 0.5 1.9 -0.5 1.0 1e2 4294967296 1e19`)

	plainTexts = texts("", "", "a", "a", "b", "ab", "A", "abc", "abcabc", "banana", "an", "Hello, World", "  padded\t", " ", ",", "a,b,,c", "-", "my-app-v2",
		"line\nbreak", `it's "quoted"`, `back\slash`, "<a&b>", "é", "É", "e\u0301", "ß", "ſ", "İ", "ǅ", "Σσς", "\u212a", "k", "日本語", "🙂🙃", "\u2028", "\x00", "1", "true", "null")
	strs = slices.Concat(plainTexts, pool{"=base64_decode('/2E=')", "=to_upper('é')"})

	quantities = texts("0", "1", "2", "7", "-3", "+5", "0.5", ".5", "5.", "1.50", "100m", "250m", "1500m", "5m", "1n", "10u", "0.1n", "1k", "12M", "3G", "1T", "2E",
		"1Ki", "3Ki", "512Mi", "1Gi", "1.5Gi", "2.5Gi", "0.25Mi", "1.1Gi", "9000m", "9007199254740993", "0.5Ki", "-2Gi", "0Gi", "100Ti", "7Ei", "16Ei", "1e3", "1E2", "12e-1", "1e30", "9223372036854775807", "Mi", "1K", "1 Gi")
	durations = texts("0s", "1ns", "1us", "1µs", "250ms", "1s", "1.5s", "7s", "90s", "10m0s", "1h", "1h30m", "-1h", "+2h", ".5h", "24h", "168h", "2562047h", "2562048h", "1d")

	times = texts("2030-01-31T12:00:00Z", "2030-01-31T12:00:00Z", "2030-01-31T14:00:00+02:00", "2030-01-31T23:59:59-08:00", "2030-06-15T00:30:00+05:45",
		"2030-01-31T12:00:00.5Z", "2030-01-31T12:00:00.123456789+01:00", "2030-01-31T12:00:00,25Z", "2030-01-31T12:00:00-00:00", "2030-01-31T12:00:00+24:00",
		"2028-02-29T01:02:03Z", "1970-01-01T00:00:00Z", "1969-12-31T23:59:59.9Z", "0000-01-01T00:00:00+01:00", "9999-12-31T23:59:59Z", "2030-01-31T1:00:00Z",
		"2030-02-30T00:00:00Z", "2030-01-31t12:00:00z", "2030-01-31", "")

	regexes = texts("", "a", "^a", "c$", "a*", "a+?", ".", "(?s).", "^.*$", "(a)(b)?", "(?P<first>.)(.*)", "[a-c]+", "[^a]", `\d+`, `^\d{8,10}$`, `\.`, "0$", `\s+`, `\b`,
		`\pL`, "(?i)É", "a|b|", "[[:upper:]]", "(", "a**", "a{1001}", `(?=a)`, `\1`)
	replacements = texts("", "x", "$0$0", "$1", "${1}x", "$1x", "${first}", "$2-$1", "$$", "$", "$9", `\1`, "é")
	wildcards    = texts("", "*", "**", "?", "??", "???", "a*", "*c", "*a*a*", "a?c", "?*", "*?", "1*", "*0", "*.*", "[a]", `\*`, "a", "é", "日*")
	generators   = texts("a", "[a-f0-9]{8}", "[A-Z]{2}-[0-9]{3,5}", "(ab|cd)x?", "[[:alpha:]]{4}", "^id-[0-9]$", "é{2}", "a{0}", "x+", "a{2}{3}", `\.`, `\d{4}`, "(?i)a", "", "(", "[z-a]")

	booleans = texts("true", "false", "True", "FALSE", "tRuE", "TRUE", "False", "fALSE", "truE", "falsE", "falſe", " true", "yes", "1", "")
	numerals = texts("0", "1", "-1", "+1", "007", "1.5", ".5", "5.", "1e3", "1E-2", "-0", "9007199254740993", "1e999", "1e-999", "0x10", "0x1p4", "0X1.8P1", "1_000",
		"Inf", "-infinity", "NaN", " 1", "1Gi", "١", "")
	base64s = texts("", "YQ==", "YWI=", "YWJj", "w6k=", "8J+Zgg==", "/w==", "AA==", "YW\nJj", "YWJj\r\n", "YR==", "YQ", "8J-Zgg==", "YQ==YQ==", " YQ==", "====")
	paths   = texts("", ".", "..", "/", "//", "/a/b", "/a//b/", "///var/run/../lib", "a/./b", "../../a", "/../a", "a/..", `C:\a\..\b`, "/é/ /.", "~/a")

	versions = texts("1.2.3", "0.0.0", "2.0.0", "1.10.0", "3.1.0", "1.0.0-rc.1", "1.0.0+build", "v1.2.3", "1.2", "01.2.3", "99999999999999999999.0.0", "")
	ranges   = texts("1.2.3", "=1.2.3", "!=1.2.3", "!1.2.3", ">1.0.0", ">= 1.2.3", "<1.0.0", "<=2.0.0", ">=1.0.0 <2.0.0", "<1.0.0 || >=3.0.0", "1.x", ">=1.2.x", "3.1.x",
		">1.0.0-alpha", "^1.2.3", "~1.2", ">=v1.0.0", "*", "", "1.0.0 ||", "1.0.0 || || 2.0.0")

	digest = "@sha256:" + strings.Repeat("0a", 32)
	images = texts("nginx", "a", "nginx:1.27", "team/app", "docker.io/nginx", "ghcr.io/team/app:v1", "localhost/ab", "localhost", "localhost:5000/app", "UPPER/xy", "[::1]:5000/app",
		"my_host.io/app", "my_team/app", "a__b/c--d", "app"+digest, "ghcr.io/app:v1"+digest, "app@sha512:"+strings.Repeat("0a", 64), "app@sha256:0a", "app@md5:"+strings.Repeat("0a", 16),
		"Nginx", "app:", "app:-x", "a//b", "https://ghcr.io/app", "é/app", "É/app", " nginx", "", strings.Repeat("a", 250), "ghcr.io/"+strings.Repeat("a", 256))

	// No URL names a host that Kyverno would have to ask a name server for.
	urls = texts("https://192.0.2.1", "http://198.51.100.7:8080/x?y#z", "http://user:word@203.0.113.9", "//192.0.2.1", "http://127.0.0.1", "http://127.9.9.9:80", "http://10.1.2.3",
		"http://172.16.0.1", "http://172.32.0.1", "ftp://192.168.1.1", "http://0.0.0.0", "http://100.64.0.1", "http://[::1]", "http://[fd00::1]:443", "http://[2001:db8::1]",
		"http://[::ffff:10.1.2.3]", "http://[::ffff:127.0.0.1]", "http://[fe80::1%25lo]", "192.0.2.1", "/path", "http://", "http://192.0.2.1:x", "")

	jsons = texts("null", "true", "1", "-0", "1.0", "1e3", "9007199254740993", "1e999", "[1e999]", `"a"`, `"\u00e9\n"`, `"\ud83d\ude42"`, `"\ud83d"`, `["\/"]`, `["\ud83d\ude42"]`, "[]", "{}",
		" [1, [2, null]]\n", "\t{\"a\":\t1}", `{"b": 1, "a": {"c": []}}`, `{"a": 1, "a": 2}`, `{"": 0}`, "", " ", "{", "[1,]", "01", "'a'", "{} {}", "{}\n{}", "1 2", "\"a\nb\"", "\ufeff1", "NaN")
	yamls = slices.Concat(jsons, texts("a: 1", "a: 1\nb:\n  - x\n  - {y: 2}", "- a\n- b", "plain text", "a: yes\nb: No\nc: ~\nd: on", "[0x10, 010, 0o10, 0b11, 1_000, 1e3, .5, 1:30]",
		"t: 2030-01-31\nu: 2030-01-31T12:00:00Z", "1: a\ntrue: b\n1.5: c", "? [a]\n: b", "~: a", "a: 1\na: 2", "a: |\n  x\n  y\n", "a: >-\n  x\n  y", "a: !!str 1", "a: !!binary YQ==",
		"a: !custom 1", "a: &x {b: 1}\nc: *x\nd:\n  <<: *x", "a: *x", "a: &x [*x]", "a: .inf", "a: .nan", "a: 18446744073709551615", "# only a comment", "a: 1 # why", "a: é", "a: 1\r\nb: 2\r\n",
		"a: 1\n---\na: 2", "---\na: 1\n---\na: 2\n", "# head\n---\na: 1\n---\nb", "---\n---\na: 1", "---\n# nothing\n---\na: 1", "null\n---\na: 1", "--- a\n--- b", "a: 1\n...\nb: 2", "a: 1\n---\n[",
		"[\n---\na: 1", "a: 1\r---\ra: 2", "a: 1\r\n---\r\na: 2", "a: |\n  x\n  ---\n  y\n---\nb", "a: &x 1\nb: *x\n---\nc: 2", "%YAML 1.1\n---\na: 1\n---\nb", "\ufeff---\na: 1\n---\nb", "a: 1\n---b: 2",
		"{\"a\": 1}\n---\n{\"a\": 2}", "kind: List\nitems: [{a: 1}]", "'a' and 'b'", "[a] b", "  a: 1\nb: 2", "a:\n\t- b", "a: b: c", "# a\u2028b: 1", "a\n%YAML 1.1", "a: \x00", "...\na: 1", "%YAML 1.2\n---\na: 1"))

	numberLists = words(`[] [0] [1] [1,2,3] [3,1,2,1] [-1,1] [0.1,0.2] [1.5,-2.5,1e3] [10,9,1.0,1] [1e308,1e308] [9007199254740993,9007199254740992] [1,"1"] [1,null]`)
	textLists   = words(`[] [""] ["a"] ["b","a","c"] ["a","a"] ["B","a","","é","Z"] ["10","9"] ["🙂","\uff5e"] ["a",1] ["a",null]`)
	amountLists = words(`["1Gi","512Mi"] ["100m","0.9","1"] ["1Gi","1G","1Ki"] ["0","1Ki"] ["1h","30s"] ["1h","30m"] ["5m","5m"] ["1Gi",1] ["x"] [null] [{}] [[1]] [true,false]`)
	records     = words(`[] [{"n":1}] [{}] [{"n":2,"s":"a"},{"n":1,"s":"b"}] [{"n":1,"s":"z"},{"n":1,"s":"y"},{"n":0.5,"s":"é"}] [{"n":-1,"s":"","l":[1,2]},{"n":3,"s":"","l":[]}]
		[{"n":10,"s":"10"},{"n":9,"s":"9"},{"n":10,"s":"1"}] [{"n":1,"s":"a"},{"s":"b"}] [{"n":1,"s":"a"},{"n":"2","s":2}]`)
	lists = slices.Concat(numberLists, textLists, records,
		words(`[null] [true,false] [[1],[2,[3]]] [1,"a",null,{},[]] [1.5,true,"k"] [1000680001]`), pool{"=split('a,b', ',')", "=items({k: 'v'}, 'n', 's')"})
	objects = words(`{} {} {"a":1} {"a":1.0} {"a":"1"} {"a":null} {"b":2,"a":1} {"a":1,"b":2,"c":3} {"app":"web"} {"tier":"db","app":"web"} {"":"","é":"<"} {"a":{"b":[1,{}]}} {"1":true}`)
	keys    = words(`"a" "a" "b" "app" "" "é" "1" "z" 0 0 1 2 1.0 -1 0.5 99 1e18 1e19 -9223372036854775808`)

	expressions = pool{"&n", "&n", "&s", "&s", "&@", "&to_string(@)", "&length(s)", "&to_number(s)", "&abs(n)", "&l[0]", "&missing", "&[n, s]"}

	scalars = slices.Concat(strs, numbers)
	// wrong is one value of each type. None of its strings is a URL.
	wrong    = words(`null true false 0 1.5 "" "a" "1" [] [1] ["a"] [null] {} {"a":1} =missing &a`)
	anything = slices.Concat(wrong, wrong, scalars, lists, objects, pool{"=compare('a', 'b')"})
)

// certificates returns PEM texts, which have new keys in each run.
func certificates(t *testing.T) pool {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	curveKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	block := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			require.NoError(t, err)
			return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		}
	}
	subject := pkix.Name{CommonName: "app.test", Organization: []string{"Café & Co"}}
	expiry := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	leaf := &x509.Certificate{
		SerialNumber: big.NewInt(7), Subject: subject, NotAfter: expiry, DNSNames: []string{"app.test", "*.app.test"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	authority := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: subject, NotAfter: expiry, IsCA: true, BasicConstraintsValid: true}
	longSerial := &x509.Certificate{SerialNumber: new(big.Int).Lsh(big.NewInt(12345), 100), NotAfter: expiry}
	certificate, request := block("CERTIFICATE"), block("CERTIFICATE REQUEST")
	first := certificate(x509.CreateCertificate(rand.Reader, leaf, authority, rsaKey.Public(), rsaKey))
	second := certificate(x509.CreateCertificate(rand.Reader, authority, authority, rsaKey.Public(), rsaKey))
	return texts(first, second, first+second, second+first, "a note\n"+first, second+"a note", first+"\n\n", first[:len(first)/2], "",
		strings.ReplaceAll(first, "\n", "\r\n"), strings.TrimSpace(second), strings.ReplaceAll(first, "\n", " "),
		certificate(x509.CreateCertificate(rand.Reader, longSerial, authority, rsaKey.Public(), rsaKey)),
		certificate(x509.CreateCertificate(rand.Reader, leaf, authority, curveKey.Public(), rsaKey)),
		request(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject, DNSNames: leaf.DNSNames}, rsaKey)),
		request(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, curveKey)),
		certificate([]byte("junk"), nil), strings.ReplaceAll(first, "CERTIFICATE", "PUBLIC KEY"))
}
