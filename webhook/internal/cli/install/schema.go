package install

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stile-policy/stile/webhook/chart"
)

// check holds the values to values.schema.json, with the library that Helm uses.
func (v Values) check() error {
	const name = "stile/values.schema.json"
	text, err := chart.Files.ReadFile(name)
	if err != nil {
		return err
	}
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("chart:///"+name, document); err != nil {
		return err
	}
	schema, err := compiler.Compile("chart:///" + name)
	if err != nil {
		return err
	}
	if err := schema.Validate(map[string]any(v)); err != nil {
		_, problems, _ := strings.Cut(err.Error(), "\n") // The first line has only the schema's URL.
		return fmt.Errorf("the values do not fit the chart:\n%s", problems)
	}
	return nil
}
