// Package ttl reads the label that gives an object a time to live.
package ttl

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Label says when an object's time is up.
const Label = "cleanup.kyverno.io/ttl"

var (
	durationSyntax = regexp.MustCompile(`^(\d+(\.\d+)?[a-zA-Z]+)+$`)
	durationPart   = regexp.MustCompile(`([\d.]+)([a-zA-Z]+)`)
	units          = map[time.Duration]*regexp.Regexp{
		time.Millisecond: regexp.MustCompile(`(?i)^(ms|milli(s|sec|second|seconds)?)$`), time.Second: regexp.MustCompile(`(?i)^s(ec|ecs|econd|econds)?$`),
		time.Minute: regexp.MustCompile(`(?i)^m(in|ins|inute|inutes)?$`), time.Hour: regexp.MustCompile(`(?i)^h(r|rs|our|ours)?$`),
		24 * time.Hour: regexp.MustCompile(`(?i)^d(ay|ays)?$`), 7 * 24 * time.Hour: regexp.MustCompile(`(?i)^w(k|ks|eek|eeks)?$`),
	}
)

// Expiry reads the label: a time, a date, or a duration from the object's creation.
func Expiry(label string, created time.Time) (time.Time, error) {
	for _, layout := range []string{"2006-01-02T150405Z", time.DateOnly} {
		if end, err := time.Parse(layout, label); err == nil {
			return end, nil
		}
	}
	invalid := fmt.Errorf("the label %s is %q, and not like 90m, 2d, 2030-01-31 or 2030-01-31T120000Z", Label, label)
	if label == "0" {
		return created, nil
	} else if !durationSyntax.MatchString(label) {
		return time.Time{}, invalid
	}
	var total float64
	for _, part := range durationPart.FindAllStringSubmatch(label, -1) {
		count, _ := strconv.ParseFloat(part[1], 64) // The syntax has been checked.
		isKnown := false
		for unit, spelling := range units {
			if spelling.MatchString(part[2]) {
				total, isKnown = total+count*float64(unit), true
			}
		}
		if !isKnown {
			return time.Time{}, invalid
		}
	}
	return created.Add(time.Duration(min(total, math.MaxInt64/2))), nil
}
