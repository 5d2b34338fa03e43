package objects

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// selectBy applies the labelSelector and the fieldSelector of a URL's query.
func selectBy(objects []*Object, rawQuery string) ([]*Object, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, err
	}
	labels, labelsErr := parseSelector(query.Get("labelSelector"))
	fields, fieldsErr := parseSelector(query.Get("fieldSelector"))
	return slices.DeleteFunc(objects, func(object *Object) bool {
		return slices.ContainsFunc(labels, func(r requirement) bool {
			value, has := object.labels()[r.key]
			return !r.holds(value, has)
		}) || slices.ContainsFunc(fields, func(r requirement) bool { return !r.holds(object.field(r.key), true) })
	}), cmp.Or(labelsErr, fieldsErr)
}

// requirement is one part of a selector. Without values it asks for the key alone.
type requirement struct {
	key     string
	values  []string
	negated bool
}

func (r requirement) holds(value string, has bool) bool {
	return r.negated != (has && (r.values == nil || slices.Contains(r.values, value)))
}

var requirementSyntax = sync.OnceValue(func() *regexp.Regexp {
	const word = `[^\s,=!()<>]`
	return regexp.MustCompile(`^\s*(?:!\s*(` + word + `+)|(` + word + `+)(?:\s*(!=|==?)\s*(` + word + `*)|\s+(in|notin)\s*\(([^()]*)\))?)\s*(?:,|$)`)
})

func parseSelector(text string) ([]requirement, error) {
	var all []requirement
	for text != "" {
		parts := requirementSyntax().FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a selector", text)
		}
		absent, key, operator, values := parts[1], parts[2], parts[3]+parts[5], parts[4]+parts[6]
		r := requirement{key: absent + key, negated: absent != "" || operator == "!=" || operator == "notin"}
		if operator != "" {
			r.values = strings.Split(strings.ReplaceAll(values, " ", ""), ",")
		}
		all, text = append(all, r), text[len(parts[0]):]
	}
	return all, nil
}
