package program

import "github.com/stile-policy/stile/engine/internal/expr/template"

// Entry is one entry of a context. Exactly one of its sources is set.
type Entry struct {
	Name      string
	Variable  *template.Tree // its value may be Absent, if Filter reads the other variables
	ConfigMap *ObjectName
	Call      *Call
	Global    *template.Text
	Source    Source
	Filter    *template.Query
	Default   template.Tree
}

// ObjectName names an object.
type ObjectName struct {
	Namespace, Name *template.Text
}

// Call is a request to the API server or to a service.
type Call struct {
	Method    string
	URL       *template.Text // a path, unless IsService
	Body      template.Tree  // a list of {key, value}, or Absent
	Headers   template.Tree  // likewise
	CABundle  *template.Text
	IsService bool
}

// Extractor finds images in objects of one kind.
type Extractor struct {
	Kind     string
	Name     string   // the member of the variable "images" that it fills
	Path     []string // to the objects that hold an image; "*" is every child
	ImageKey string
	NameKey  string // "" to name each image by its pointer
	Filter   *template.Query
}
