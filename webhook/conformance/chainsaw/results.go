package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// result is what is recorded of one test, beside its log.
type result struct {
	Test    string  `json:"test"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// Stile is the digest of the program that was tested.
	Stile string `json:"stile"`
	Log   string `json:"-"`
}

// results is a folder with two files for each test, so that shards can share it.
type results string

func (r results) file(test, extension string) string {
	return filepath.Join(string(r), strings.TrimSuffix(test, "/.chainsaw-test")+extension)
}

func (r results) save(outcome result) error {
	record, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	log := r.file(outcome.Test, ".log")
	if err := os.MkdirAll(filepath.Dir(log), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(log, []byte(outcome.Log), 0o600); err != nil {
		return err
	}
	return os.WriteFile(r.file(outcome.Test, ".json"), append(record, '\n'), 0o600)
}

// load finds a whole record of the test on the same program.
func (r results) load(test, stile string) (outcome result, found bool) {
	record, recordErr := os.ReadFile(r.file(test, ".json"))
	log, logErr := os.ReadFile(r.file(test, ".log"))
	if recordErr != nil || logErr != nil || json.Unmarshal(record, &outcome) != nil || outcome.Stile != stile {
		return result{}, false
	}
	outcome.Log = string(log)
	return outcome, true
}
