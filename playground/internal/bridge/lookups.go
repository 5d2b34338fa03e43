package bridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// lookup is an item of the pane "lookups".
type lookup struct {
	Type                               engine.QueryType
	Namespace, Name, Kind, URL, Method string
	Answer                             json.RawMessage
	Error                              string

	data engine.Data
}

func (l *lookup) answers(q engine.Query) bool {
	fits := func(given, asked string) bool { return given == "" || given == asked }
	return l.Type == q.Type && fits(l.Namespace, q.Namespace) && fits(l.Name, q.Name) && fits(l.Kind, q.Kind) &&
		fits(l.URL, q.URL) && fits(strings.ToUpper(l.Method), cmp.Or(q.Method, "GET"))
}

func readLookups(text string, found *report) (lookups []lookup, images ImageMocks) {
	if NewImageMocks != nil {
		images = NewImageMocks()
	}
	for _, v := range found.values(paneLookups, text) {
		var items []json.RawMessage
		isList := json.Unmarshal(v.json, &items) == nil
		if !isList {
			items = []json.RawMessage{v.json}
		}
		for i, item := range items {
			pointer := ""
			if isList {
				pointer = "/" + strconv.Itoa(i)
			}
			if isImage(item) {
				readImage(images, item, func(field string) place { return v.place(pointer + field) }, found)
			} else if l, err := readLookup(item); err == nil {
				lookups = append(lookups, l)
			} else {
				found.fail(v.place(pointer), err.Error())
			}
		}
	}
	return lookups, images
}

func readLookup(item []byte) (l lookup, err error) {
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&l) != nil {
		return l, errors.New("a look-up is an object with an answer and the strings type, namespace, name, kind, url, method and error, and no other field, unless its type is image")
	}
	types := []engine.QueryType{engine.QueryConfigMap, engine.QueryAPICall, engine.QueryService, engine.QueryGlobalContext, engine.QueryResources}
	switch {
	case !slices.Contains(types, l.Type):
		err = errors.New("a look-up's type is configMap, apiCall, service, globalContext, resources or image")
	case (l.Answer == nil) == (l.Error == ""):
		err = errors.New("a look-up needs either an answer or an error")
	case l.Answer != nil:
		l.data, err = engine.ParseData(l.Answer)
	}
	return l, err
}
