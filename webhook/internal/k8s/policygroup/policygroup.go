// Package policygroup says which of Kyverno's API groups an installation serves.
package policygroup

import (
	"errors"
	"fmt"
	"slices"
)

// The groups.
const (
	Classic = "kyverno.io"
	CEL     = "policies.kyverno.io"
)

// Choice is the only group that is served. The zero value serves both.
type Choice string

// Both leaves no group to another engine.
const Both Choice = ""

// Parse reads a list of groups.
func Parse(groups []string) (Choice, error) {
	if len(groups) == 0 {
		return Both, errors.New("name " + Classic + ", " + CEL + " or both")
	}
	for _, group := range groups {
		if group != Classic && group != CEL {
			return Both, fmt.Errorf("%q is not %s or %s", group, Classic, CEL)
		}
	}
	if slices.Contains(groups, Classic) && slices.Contains(groups, CEL) {
		return Both, nil
	}
	return Choice(groups[0]), nil
}

// Has reports whether a group's policies are served.
func (c Choice) Has(group string) bool { return c == Both || string(c) == group }
