//go:build e2e

package differential

import (
	"encoding/json"
	"os"
	"strings"
)

// pools are the arguments of the generated calls, by the name of their placeholder.
var pools = map[string][]any{
	"any": listOf(`null, true, false, 0, 1, -7, 2.5, "", "a", "1", [], [1], ["a"], [null], [[1]], [1, "a"], {}, {"a": 1}, {"a": {"b": [1.5, null]}}, "<a&b>"`),
	"text": listOf(`"", " ", "a", "b", "ab", "abc", "abab", "ABC", "a,b,,c", ",", " padded\t\n", "héllo wörld", "İß", "日本語", "😀a😀", "a/b~c", "a\"b\\c",
		"<a&b>", "line\nline", "%s", "%d%%", "10", "-3", "1.5", "1e3", "true", "T", "null", "YWJj", "YWI=", "YWI", "0x1F", "my-app", "my.app", "My_App", "-app-"`),
	"part":   listOf(`"", "a", "b", "ab", ",", "l", "ö", "😀", " ", "app"`),
	"int":    listOf(`0, 1, 2, 3, -1, -2, 5, 7, 10, 63, 64, 100, 255, -255, 308, 400, 65536, 4294967296`),
	"index":  listOf(`0, 0, 1, 1, 2, 2, 3, 4, -1, 99`),
	"number": listOf(`0, 1, -1, 2, 7, 100, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 10.125, 12345.6789, 1e-7, 1e21, -1e300, 4294967296, 0.999, 3.75`),
	"ints":   listOf(`[], [1], [1, 2, 3], [3, 1, 2], [2, 2, 1], [-1, 0, 1], [5, 5], [0], [10, 9, 8, 7], [1, 2.5], [0.5, 1.5], [1.5, 0.5]`),
	"texts":  listOf(`[], [""], ["a"], ["a", "b"], ["b", "a"], ["a", "a", "b"], ["B", "a", "é"], ["ab", "abc", ""], ["x", "y", "z"], ["10", "9"]`),
	"list": listOf(`[], [1], [1, 2, 3], [3, 1, 1], ["a", "b"], ["b", "a", "b"], [1, "a"], [null], [true, false], [[1], [2, [3]]], [[], []], [{"a": 1}, {"a": 1}],
		[1, 1.5], [{"a": 2}, {"a": 1}], [["a"], "b"], [0, ""]`),
	"map": listOf(`{}, {"a": 1}, {"a": null}, {"a": ""}, {"b": "x"}, {"a": "x", "b": "y"}, {"a": {"b": 1}}, {"a": [1, 2]}, {"": 0}, {"a": 0.5, "ab": true}, {"a": {"b": null}}, {"a": {}}`),
	"rows": listOf(`[], [{"k": "a", "v": 1}], [{"k": "b", "v": 0.5}], [{"k": "a"}], [{"v": [1]}], [{"k": 1, "v": null}], [{"k": "a", "v": "x"}, {"k": "b", "v": "y"}],
		[{"k": "a", "v": 1}, {"k": "a", "v": 2}], [{"k": "", "v": {"x": 1}}], [{"k": "c", "v": true}], [{"k": "d", "v": "x"}], ["k"]`),
	"key":   listOf(`"k", "k", "k", "v", ""`),
	"regex": listOf(`"", "a", "^a", "b$", "[a-z]+", "(a)(b)", "(a)|b", "(?i)abc", "\\d+", "a*", ".", "\\s", "(", "[", "\\pL{2}", "(?P<x>.)", "a{2,}", "(l+)"`),
	"shape": listOf(`"", "a", "[a-c]{3}", "[0-9]{4}-[A-Z]{2}", "(ab|cd)", "x?", "\\d\\d", "(", "é{2}", "[a-f0-9]{32}"`),
	"with":  listOf(`"", "-", "\\0", "\\1", "<\\2>", "$1", "\\", "\\\\"`),
	"verbs": listOf(`"%s", "%d", "%f", "%.2f", "%e", "%x", "%X", "%o", "%b", "<%s>", "%%%s", "%", "%s%s", "none"`),
	"time": listOf(`"2025-01-02T15:30:00Z", "2025-03-03T01:15:00+02:00", "2024-12-31T23:59:59.999999999-08:00", "2024-02-29T12:00:00.5Z", "1970-01-01T00:00:00Z",
		"1969-12-31T23:59:59.25+05:45", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2025-06-01T00:30:07+14:00", "2025-01-02", "", "2025-01-02 15:30:00Z"`),
	"duration": listOf(`"0s", "1h", "90m", "24h", "1.5s", "-1h", "1ms", "1ns", "1h2m3s", "168h", "7d", "", "1", "250us"`),
	"zone":     listOf(`"UTC", "+02:00", "-08:00", "05:30", "", "nowhere"`),
	"quantity": listOf(`"0", "1", "100m", "1.5", "1Ki", "1024", "2Gi", "1G", "-5Mi", "1e3", "1k", "0.1m", "9223372036854775808", "1n", "+1", "1.0", "", "1 Gi", "1gi", "Mi"`),
	"url": listOf(`"https://a.example", "https://a.example:8443/b/c?d=1&d=2&e", "http://[::1]:80/", "/only/a/path", "https://user:pw@a.example/a%20b/c d", "ftp://a.example/#x",
		"https://A.Example/?", "mailto:a@a.example", "a.example/b", "", "https://", "https://a.example:x/", "//a.example"`),
	"ip": listOf(`"10.1.2.3", "127.0.0.1", "0.0.0.0", "192.168.0.255", "224.0.0.1", "8.8.8.8", "::1", "::", "2001:db8::1", "2001:DB8:0::1", "fe80::1", "ff02::1",
		"::ffff:1.2.3.4", "fe80::1%eth0", "010.1.2.3", "1.2.3", ""`),
	"cidr":    listOf(`"10.0.0.0/8", "10.1.2.3/8", "10.1.2.0/24", "0.0.0.0/0", "192.168.0.255/32", "2001:db8::/32", "::/0", "::1/128", "10.0.0.0/33", "10.0.0.0", ""`),
	"version": listOf(`"1.2.3", "0.0.0", "1.10.0", "1.2.3-rc.1", "1.2.3-alpha", "1.2.3+build", "2.0.0", "v1.2.3", "1.2", "1", "01.2.3", "", "latest"`),
	"bool":    listOf(`true, false`),
	"format": listOf(`"dns1123Label", "dns1123Subdomain", "dns1035Label", "qualifiedName", "dns1123LabelPrefix", "labelValue", "uri", "uuid", "byte", "date",
		"datetime", "unknown", ""`),
	"account": listOf(`"system:serviceaccount:shop:ci", "system:serviceaccount:shop", "system:serviceaccount:shop:", "system:serviceaccount::ci", "system:serviceaccount:a:b:c",
		"system:serviceaccount:", "system:serviceaccounts:shop", "kubernetes-admin", "system:node:a", ""`),
	"json": listOf(`"{}", "[]", "null", "1", "-0.5", "1e2", "true", "\"a\"", "{\"a\": 1}", "{\"a\": [1, {\"b\": 2.5}]}", "{\"a\": 1, \"a\": 2}", " [1] ", "[1] [2]", "{", "", "a",
		"\"\\ud83d\"", "12345678901234567890", "1e999", "{\"a\": null}", "[\"<&>\"]", "\ufeff{}", "[1,]"`),
	"yaml": listOf(`"", "a: 1", "a: 1\n---\nb: 2", "---\n---\nb: 2", "- a\n- b", "a: yes", "a: ~", "a: 0x1F", "a: 010", "a: 1_000", "a: 1e3", "a: .inf", "1: a", "true: a", "plain",
		"a: &x [1]\nb: *x", "a: 1\na: 2", "{a: [1, 2]}", "a: 2025-01-02", "a: |\n  b\n", "a: [", "# only", "a: !!binary YWJj", "<<: {a: 1}\nb: 2", "a: 1\n---\n[", "\ta: 1"`),
	"image": images(),
	"pem":   certificates(),
}

// listOf reads the items of a JSON list.
func listOf(items string) (all []any) {
	if err := json.Unmarshal([]byte("["+items+"]"), &all); err != nil {
		panic(err)
	}
	return all
}

func images() (all []any) {
	digest := "@sha256:" + strings.Repeat("0123456789abcdef", 4)
	for _, name := range []string{
		"nginx", "a", "ab", "library/nginx", "UPPER/xy", "Nginx", "localhost/ab", "localhost", "localhost:5000/ab", "docker.io/nginx", "index.docker.io/a/b",
		"r.example/a/b/c", "R.example/ab", "r.example:443/ab", "r.example/a", "r.example/", "/ab", "a//b", "-ab_.", "[::1]:5000/ab", "u@r.example/ab", "r.example:x/ab",
		"https://r.example/ab", "a b", "", strings.Repeat("a", 256),
	} {
		all = append(all, name, name, name+":1.2", name+digest)
	}
	for _, suffix := range []string{":", ":V_1", ":-a", ":a:b", ":1" + digest, ":" + digest, "@", "@sha256:ab", "@sha512:" + strings.Repeat("a", 128), strings.ToUpper(digest), ":" + strings.Repeat("a", 129)} {
		all = append(all, "nginx"+suffix)
	}
	return all
}

func certificates() []any {
	text, err := os.ReadFile("testdata/certificates.pem")
	if err != nil {
		panic(err)
	}
	all := []any{"", "no certificate", string(text), "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----\n"}
	for block := range strings.SplitSeq(string(text), "\n\n") {
		all = append(all, block)
	}
	return all
}
