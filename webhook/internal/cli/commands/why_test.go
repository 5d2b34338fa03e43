package commands

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhyTellsAMistakeFromADenial(t *testing.T) {
	for _, c := range []struct{ args, stdin, want string }{
		{"", "", "give --resource FILE"},
		{"deployment", "", "TYPE/NAME"},
		{"deployment/", "", "TYPE/NAME"},
		{"pod/a -r -", "", "not both"},
		{"pod/a --operation patch", "", "--operation must be"},
		{"pod a --as-group staff", "", "--as-group goes with --as"},
		{"pod/a --output-format xml", "", "--output-format must be"},
		{"pod/a --absent", "", "unknown flag"},
		{"-r -", "# nothing", "holds no object"},
		{"-r -", "a: [", "<stdin>:1"},
	} {
		var stdout, stderr bytes.Buffer
		status := Run(t.Context(), strings.Fields("why --kubeconfig absent "+c.args), strings.NewReader(c.stdin), &stdout, &stderr)
		assert.Equal(t, 2, status, c.args)
		assert.Contains(t, stderr.String(), c.want)
	}
}
