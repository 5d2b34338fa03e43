package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var page = strings.ReplaceAll(`Run 'stile lint --fix', not 'kubectl apply'.

<!-- tested: source -->
'''sh
make install
'''

'''yaml
kind: Pod
'''

'''sh
stile test .
stile version
'''

'''
$ stile lint policies/
0 errors
'''
`, "'", "`")

func TestBlocks(t *testing.T) {
	assert.Equal(t, []Block{
		{Line: 5, Script: "make install\n", TestedAs: "source"},
		{Line: 13, Script: "stile test .\nstile version\n"},
	}, Blocks(page))
}

func TestMentions(t *testing.T) {
	assert.Equal(t, []string{"stile lint --fix", "stile lint policies/"}, Mentions(page))
}
