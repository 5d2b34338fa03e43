package install

import (
	"strings"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
)

// refusal is a template's call of fail, which is shown without the template's position.
type refusal string

func (r refusal) Error() string { return string(r) }

// functions are Sprig's, as in Helm, and Helm's own include.
func functions(templates *template.Template) template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	all["fail"] = func(message string) (string, error) { return "", refusal(message) }
	all["include"] = func(name string, data any) (string, error) {
		var text strings.Builder
		err := templates.ExecuteTemplate(&text, name, data)
		return text.String(), err
	}
	return all
}
