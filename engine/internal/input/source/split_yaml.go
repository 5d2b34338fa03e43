package source

import (
	"bytes"
	"errors"
)

// isItemsKey reports whether a line is the key "items" at the margin, with its value below it.
func isItemsKey(line []byte) bool {
	key, rest, _ := bytes.Cut(line, []byte(":"))
	value := bytes.TrimLeft(rest, " ")
	isComment := len(value) < len(rest) && bytes.HasPrefix(value, []byte("#"))
	return string(bytes.Trim(key, `"'`)) == "items" && (isComment || string(value) == "\n")
}

// cutYAML cuts a List in block style between its items. It returns nothing for any other section.
func (t *storedText) cutYAML(start, end int64) ([]span, error) {
	var cuts []int64
	keyStart, itemsEnd, dashColumn := int64(-1), end, -1
	err := t.eachLine(start, end, func(line []byte, offset int64, startsLine bool) error {
		content := bytes.TrimLeft(line, " ")
		if !startsLine || len(content) == 0 || content[0] == '\n' || content[0] == '#' {
			return nil
		}
		column := len(line) - len(content)
		isEntry := len(content) > 1 && content[0] == '-' && isSpace(content[1])
		switch {
		case keyStart < 0:
			if isItemsKey(line) {
				keyStart = offset
			}
		case dashColumn < 0 && isEntry:
			dashColumn, cuts = column, []int64{offset}
		case column == dashColumn && isEntry:
			if offset-cuts[len(cuts)-1] >= partBytes {
				cuts = append(cuts, offset)
			}
		case dashColumn < 0 || column == 0:
			itemsEnd = offset
			return errStop
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStop) {
		return nil, err
	}
	if cuts == nil {
		return nil, nil
	}
	before, after, err := t.around(start, cuts[0], itemsEnd, end)
	if err != nil || before == "" {
		return nil, err
	}
	// If the key is within a string or brackets, the text up to it is broken.
	_, fault := ParseValue(before)
	hasAliases := hasNamed(before+after, "&") && hasNamed(before+after, "*")
	list := emptiedList(before + " []\n" + after)
	if isList := fault == nil && list != nil; !isList || hasAliases {
		return nil, nil
	}
	cuts = append(cuts, itemsEnd)
	spans := make([]span, len(cuts)-1)
	for i := range spans {
		spans[i] = span{cuts[i], cuts[i+1], yamlItems, list}
	}
	return spans, nil
}
