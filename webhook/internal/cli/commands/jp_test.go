package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJPQuery(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFixture(t, "list.yaml", "\ufeffkind: List\r\nitems:\r\n- {name: tea, count: 9007199254740993}\r\n")
	writeFixture(t, "query", "kind")
	for _, c := range []struct{ line, stdin, want string }{
		{"-i list.yaml items[0]", "", "# items[0]\n{\n  \"count\": 9007199254740993,\n  \"name\": \"tea\"\n}\n"},
		{"-i list.yaml -c items[].name missing", "", "# items[].name\n[\"tea\"]\n# missing\nnull\n"},
		{"-i list.yaml -u -q query to_upper(kind) length(items)", "", "# to_upper(kind)\nLIST\n# length(items)\n1\n# kind\nList\n"},
		{"-i list.yaml", "kind\n", "# kind\n\n\"List\"\n"},
		{"sum(@)", "[1, 2]", "# sum(@)\n3\n"},
		{"@", "plain text", "# @\n\"plain text\"\n"},
		{"a", "\xff\xfea\x00:\x00 \x001\x00", "# a\n1\n"},
	} {
		assert.Equal(t, commandRun{stdout: c.want}, runLine(t, "jp query "+c.line, c.stdin), c.line)
	}
}

func TestJPRefusesBadInput(t *testing.T) {
	for _, c := range []struct{ line, stdin, want string }{
		{"query", "", "give an expression"},
		{"query -q -", "a", "only one input can come from standard input"},
		{"query a -i missing.yaml", "", "missing.yaml: no such file"},
		{"query a", "a: [", "<stdin>: line 1: invalid YAML"},
		{"query a", "a: 1\n---\na: 2", "expected one document"},
		{"query a", "a: caf\xe9", "line 1: the byte 0xE9 is not valid UTF-8"},
		{"query a", "a: " + strings.Repeat("b", maxQueryYAML), "give it as JSON"},
		{"query abs(a)", "a: text", "abs(a): "},
		{"query lengthh(a) a[", "{}", "<expression>:1:3: error: "},
		{"parse", "a |\n  lengthh(@)", "    2 |   lengthh(@)\n      |   ^\n"},
		{"function truncat", "", `did you mean "truncate"?`},
		{"querry", "", `unknown command "querry"`},
	} {
		run := runLine(t, "jp "+c.line, c.stdin)
		assert.Equal(t, 1, run.status, c.line)
		assert.Contains(t, run.stderr, c.want, c.line)
		assert.Empty(t, run.stdout, c.line)
	}
}

func TestJPParse(t *testing.T) {
	run := runLine(t, "jp parse a|b", "")
	assert.Regexp(t, `(?s)^# a\|b\n\w*Pipe.*\ba\b.*\bb\b`, run.stdout)
	assert.Equal(t, run, runLine(t, "jp parse", "a|b"))
}

func TestJPFunction(t *testing.T) {
	one := runLine(t, "jp function truncate", "").stdout
	assert.Regexp(t, `^Name: truncate\n  Signature: truncate\(string, number\) string\n  Note:      \w.*\n\n$`, one)
	all := runLine(t, "jp function", "").stdout
	assert.Contains(t, all, one)
	assert.Contains(t, all, "Name: abs\n")
}
