// Package markdown finds the shell commands in the manual's pages.
package markdown

import (
	"regexp"
	"strings"
)

// Block is a fenced block of shell commands.
type Block struct {
	// Line is that of the first command, counted from 1.
	Line   int
	Script string
	// TestedAs is the name in a comment such as <!-- tested: install --> above the block.
	TestedAs string
}

var (
	shellBlock = regexp.MustCompile("(?ms)(?:^<!-- tested: ([a-z-]+) -->\n)?^ *```(?:sh|bash|shell)\n(.*?)^ *```$")
	mention    = regexp.MustCompile("`((?:bin/)?(?:stile|make) [^`\n]+)`|(?m:^\\$ (.+)$)")
)

// Blocks returns the page's shell blocks, in order.
func Blocks(page string) []Block {
	var blocks []Block
	for _, at := range shellBlock.FindAllStringSubmatchIndex(page, -1) {
		block := Block{Line: strings.Count(page[:at[4]], "\n") + 1, Script: page[at[4]:at[5]]}
		if at[2] >= 0 {
			block.TestedAs = page[at[2]:at[3]]
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// Mentions returns the stile and make commands in the page's prose, and what follows a prompt in its transcripts.
func Mentions(page string) []string {
	var commands []string
	for _, match := range mention.FindAllStringSubmatch(page, -1) {
		commands = append(commands, match[1]+match[2])
	}
	return commands
}
