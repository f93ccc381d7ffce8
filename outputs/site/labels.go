package site

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/language"
)

//go:embed labels/en.json
var englishFile []byte

// dayLayout is also the label whose translation gives a language's order of day, month and year.
const dayLayout = "2 January 2006"

// Labels are the site's own words in one language, by their English text. The zero value is English.
type Labels struct {
	language string
	texts    map[string]string
}

// Language is a BCP 47 tag.
func (l Labels) Language() string { return cmp.Or(l.language, "en") }

// Of returns a label's translation, or the English text if the language's file has none.
func (l Labels) Of(english string) string { return cmp.Or(l.texts[english], english) }

// Day writes a date, at the offset that it has.
func (l Labels) Day(t time.Time) string {
	month := t.Month().String()
	return strings.Replace(t.Format(l.Of(dayLayout)), month, l.Of(month), 1)
}

// languages maps each language's tag, in lower case, to its labels.
type languages map[string]Labels

// of falls back from a tag such as pt-BR to pt, and then to English.
func (all languages) of(tag string) Labels {
	for tag = strings.ToLower(tag); tag != ""; tag = tag[:max(strings.LastIndexByte(tag, '-'), 0)] {
		if labels, found := all[tag]; found {
			return labels
		}
	}
	return all["en"]
}

// readLanguages adds the files in a folder's labels/ to the built-in English one. dir may be "".
func readLanguages(dir string) (languages, error) {
	all := languages{}
	if err := all.add("en", englishFile); err != nil || dir == "" {
		return all, err
	}
	folder := filepath.Join(dir, "labels")
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		tag, isJSON := strings.CutSuffix(strings.ToLower(entry.Name()), ".json")
		if !isJSON || isHidden(entry.Name()) {
			continue
		}
		file := filepath.Join(folder, entry.Name())
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := all.add(strings.ReplaceAll(tag, "_", "-"), text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return all, nil
}

func (all languages) add(tag string, file []byte) error {
	if _, err := language.Parse(tag); err != nil {
		return errors.New("its name is no language tag, such as cy.json or pt-BR.json")
	}
	var texts map[string]string
	if err := json.Unmarshal(bytes.TrimPrefix(file, []byte("\uFEFF")), &texts); err != nil {
		return fmt.Errorf("it is not an object of English labels and their translations: %w", err)
	}
	if earlier, found := all[tag]; found {
		maps.Copy(earlier.texts, texts)
	} else if texts != nil {
		all[tag] = Labels{tag, texts}
	}
	return nil
}
