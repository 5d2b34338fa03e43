package install

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"text/template"
)

// refusal is a template's call of fail.
type refusal string

func (r refusal) Error() string { return string(r) }

// functions are those of Helm that the chart uses.
func functions(templates *template.Template) template.FuncMap {
	return template.FuncMap{
		"fail":   func(message string) (string, error) { return "", refusal(message) },
		"kindIs": func(kind string, value any) bool { return reflect.ValueOf(value).Kind().String() == kind },
		"list":   func(items ...any) []any { return items },
		"quote":  func(value any) string { return strconv.Quote(fmt.Sprint(value)) },
		"include": func(name string, data any) (string, error) {
			var text strings.Builder
			err := templates.ExecuteTemplate(&text, name, data)
			return text.String(), err
		},
		"nindent": func(width int, text string) string {
			return strings.ReplaceAll("\n"+text, "\n", "\n"+strings.Repeat(" ", width))
		},
		"toJson": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
	}
}
