package target

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// results counts the rules' results in a run of apply or scan.
type results struct{ pass, fail, skip int }

// phrases says how often an output has each phrase, once its white space is taken out.
type phrases map[string]int

// outputFormat is a way to run apply or scan, and what it must print.
type outputFormat struct {
	name    string
	args    []string
	phrases phrases
}

func (r results) outputFormats() []outputFormat {
	format := func(command string, want phrases) outputFormat {
		return outputFormat{command, strings.Fields(command), want}
	}
	all := r.pass + r.fail + r.skip
	summary := fmt.Sprintf("pass:%d,fail:%d,warn:0,error:0,skip:%d", r.pass, r.fail, r.skip)
	sarif := phrases{`"ruleId":`: r.fail, `"executionSuccessful":true`: 1}
	return []outputFormat{
		format("apply", phrases{summary: 1, "/spec/hostNetwork:found": r.fail}),
		format("apply --table", phrases{summary: 1, "/Pod/": all}),
		format("apply --output-format json", phrases{`"status":"pass"`: r.pass, `"status":"fail"`: r.fail}),
		format("apply --output-format yaml", phrases{"status:pass": r.pass, "status:fail": r.fail}),
		format("apply --output-format junit", phrases{"<testcase": all, "<failure": r.fail}),
		format("apply --output-format sarif", sarif),
		format("apply --policy-report", phrases{"result:pass": r.pass, "result:fail": r.fail}),
		format("apply --policy-report --output-format json", phrases{`"result":"pass"`: r.pass, `"result":"fail"`: r.fail}),
		format("scan", phrases{summary: 1, "/Pod/": r.fail}),
		format("scan --output-format json", phrases{fmt.Sprintf(`"pass":%d,`, r.pass): 1, `"status":"fail"`: r.fail}),
		format("scan --output-format sarif", sarif),
		format("scan --output-format html", phrases{fmt.Sprintf(`"pass">%d<`, r.pass): 1, `"fail">fail<`: r.fail}),
	}
}

// phraseCounter checks an output as it passes, since that can be a gigabyte.
type phraseCounter struct {
	want, got phrases
	// window has the end of what came before, for a phrase that spans two writes.
	window []byte
}

func newPhraseCounter(want phrases) *phraseCounter {
	return &phraseCounter{want: want, got: phrases{}}
}

func (c *phraseCounter) Write(p []byte) (int, error) {
	old := len(c.window)
	for _, b := range p {
		if b > ' ' {
			c.window = append(c.window, b)
		}
	}
	longest := 0
	for phrase := range c.want {
		// A phrase that began any earlier was whole, and was counted then.
		start := max(0, old-len(phrase)+1)
		c.got[phrase] += bytes.Count(c.window[start:], []byte(phrase))
		longest = max(longest, len(phrase))
	}
	c.window = slices.Delete(c.window, 0, max(0, len(c.window)-longest))
	return len(p), nil
}

func (c *phraseCounter) check() (faults error) {
	for _, phrase := range slices.Sorted(maps.Keys(c.want)) {
		if c.got[phrase] != c.want[phrase] {
			faults = errors.Join(faults, fmt.Errorf("the output has %#q %d times, not %d", phrase, c.got[phrase], c.want[phrase]))
		}
	}
	return faults
}
