// Package schemas validates JSON against a folder of JSON Schemas, one for each content type.
// It imports nothing else of this project.
package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Set maps content types, in lower case, to their schemas.
type Set map[string]*jsonschema.Schema

// Load compiles <dir>/<side>/<type>.json. The set is empty where dir is "" or has no such folder.
func Load(dir, side string) (Set, error) {
	if dir == "" {
		return nil, nil
	}
	files, err := os.ReadDir(filepath.Join(dir, side))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("SCHEMAS_DIR: %w", err)
	}
	set, compiler := Set{}, jsonschema.NewCompiler()
	for _, file := range files {
		contentType, isSchema := strings.CutSuffix(strings.ToLower(file.Name()), ".json")
		if !isSchema {
			continue
		}
		path := filepath.Join(dir, side, file.Name())
		set[contentType], err = compiler.Compile(path)
		if err != nil {
			return nil, fmt.Errorf("SCHEMAS_DIR: %s: %w", path, err)
		}
	}
	return set, nil
}

// Validate checks data against its type's schema. A type that has none passes.
func (s Set) Validate(contentType string, data []byte) error {
	if schema := s[strings.ToLower(contentType)]; schema != nil {
		return Validate(schema, data)
	}
	return nil
}

// Validate checks data against a schema. Its error names the members that fail, in one line.
func Validate(schema *jsonschema.Schema, data []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value)); ok {
		return errors.New(strings.Join(leaves(failure, nil), "; "))
	}
	return nil
}

const maxFailures = 5

func leaves(failure *jsonschema.ValidationError, found []string) []string {
	if len(failure.Causes) == 0 && len(found) < maxFailures {
		return append(found, failure.Error())
	}
	for _, cause := range failure.Causes {
		found = leaves(cause, found)
	}
	return found
}
