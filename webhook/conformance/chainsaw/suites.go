package main

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const testFile = "chainsaw-test.yaml"

// suite names the tests whose folders, from the corpus's root, match one expression and not the other.
type suite struct {
	name         string
	only, except *regexp.Regexp
}

var suites = []suite{
	{
		name: "admission",
		only: regexp.MustCompile(`^cluster/(validate|mutate|autogen|exceptions|filter|policy-validation|rangeoperators|deferred|globalcontext)/`),
	},
	{
		name:   "library",
		only:   regexp.MustCompile(`^library/.*/\.chainsaw-test$`),
		except: regexp.MustCompile(`^library/[^/]+-(cel|[dgmv]pol)/`),
	},
	{
		name:   "cel",
		only:   regexp.MustCompile(`^cluster/(namespaced-)?(validating|mutating)-policies/`),
		except: regexp.MustCompile(`^cluster/[^/]+/(existing|report|reporting)/`), // these are not about admission
	},
	{
		name: "cel-library",
		only: regexp.MustCompile(`^library/[^/]+-(cel|[mv]pol)/.*/\.chainsaw-test$`),
	},
	{
		name: "background", // all the rest
		only: regexp.MustCompile(`^(cluster|library)/`),
	},
}

func (s suite) has(test string) bool {
	return s.only.MatchString(test) && (s.except == nil || !s.except.MatchString(test))
}

// findTests returns the folder of each test in some suite, in order.
func findTests(corpus fs.FS) (tests []string, err error) {
	err = fs.WalkDir(corpus, ".", func(file string, _ fs.DirEntry, err error) error {
		if test := path.Dir(file); path.Base(file) == testFile && suiteOf(test) != "" {
			tests = append(tests, test)
		}
		return err
	})
	return tests, err
}

func suiteOf(test string) string {
	for _, s := range suites {
		if s.has(test) {
			return s.name
		}
	}
	return ""
}

// selection narrows a run. Its zero value selects every test.
type selection struct {
	suite  string
	run    *regexp.Regexp
	sample []string
	// shard counts from 1.
	shard, shards int
}

func (s *selection) setShard(text string) error {
	before, after, _ := strings.Cut(text, "/")
	s.shard, _ = strconv.Atoi(before)
	s.shards, _ = strconv.Atoi(after)
	if s.shard < 1 || s.shard > s.shards {
		return fmt.Errorf("%q is not I/N, with I from 1 to N", text)
	}
	return nil
}

func (s *selection) of(tests []string) (selected []string) {
	for i, test := range tests {
		if (s.shards == 0 || i%s.shards == s.shard-1) &&
			(s.suite == "" || s.suite == suiteOf(test)) &&
			(s.run == nil || s.run.MatchString(test)) &&
			(s.sample == nil || slices.Contains(s.sample, test)) {
			selected = append(selected, test)
		}
	}
	return selected
}
