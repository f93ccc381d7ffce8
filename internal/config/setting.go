// Package config declares the service's settings, and reads and validates them. An output declares its own
// with the same Setting type. It may import model and stream.
package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Setting is one flag and its environment variable.
type Setting struct {
	Flag, Env, Default, Usage string
	Value                     Value
}

// Value parses a setting into its destination. Its errors must not quote text that may hold a secret.
type Value struct {
	Set func(text string) error
	// List makes the flag repeat, and Switch lets it stand without a value.
	List, Switch bool
}

// Source returns what was given for a setting, if anything was.
type Source func(Setting) (text string, given bool)

// Environment returns a Source that reads environment variables. An empty variable counts as not given.
func Environment(get func(name string) string) Source {
	return func(s Setting) (string, bool) {
		text := get(s.Env)
		return text, strings.TrimSpace(text) != ""
	}
}

// Read fills every destination, and names each setting that has a bad value.
func Read(source Source, settings []Setting) (problems error) {
	for _, s := range settings {
		text, given := source(s)
		if !given {
			text = s.Default
		}
		text = strings.TrimSpace(text)
		givenList := given && s.Value.List
		if text == "" && !givenList {
			continue
		}
		if err := s.Value.Set(text); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s (--%s): %w", s.Env, s.Flag, err))
		}
	}
	return problems
}

// Text takes any text.
func Text(into *string) Value {
	return Value{Set: func(text string) error {
		*into = text
		return nil
	}}
}

// Int takes a whole number within bounds.
func Int(into *int, least, most int) Value {
	return Value{Set: func(text string) (err error) {
		*into, err = strconv.Atoi(text)
		if err != nil || *into < least || *into > most {
			return fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return nil
	}}
}

// Bool takes true or false, in the usual spellings.
func Bool(into *bool) Value {
	return Value{Switch: true, Set: func(text string) error {
		word := strings.ToLower(text)
		*into = slices.Contains([]string{"true", "yes", "on", "1"}, word)
		if !*into && !slices.Contains([]string{"false", "no", "off", "0"}, word) {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		return nil
	}}
}

// Duration takes a positive length of time, such as 500ms, 10s, 5m, 12h or 30d.
func Duration(into *time.Duration) Value {
	return Value{Set: func(text string) error {
		spelled := strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(text))
		scale := time.Duration(1)
		if days, found := strings.CutSuffix(spelled, "d"); found {
			spelled = days + "h"
			scale = 24
		}
		d, err := time.ParseDuration(spelled)
		*into = d * scale
		overflowed := *into/scale != d
		if err != nil || d <= 0 || overflowed {
			return fmt.Errorf("%q is not a positive length of time, such as 500ms, 10s, 5m, 12h or 30d", text)
		}
		return nil
	}}
}

// List splits on commas, trims, and keeps empty entries.
func List(into *[]string) Value {
	return Value{List: true, Set: func(text string) error {
		*into = strings.Split(text, ",")
		for i, entry := range *into {
			(*into)[i] = strings.TrimSpace(entry)
		}
		return nil
	}}
}

// Each takes a comma-separated list, and calls add for each entry that is not empty.
func Each(add func(entry string) error) Value {
	return Value{List: true, Set: func(text string) error {
		for entry := range strings.SplitSeq(text, ",") {
			entry = strings.TrimSpace(entry)
			if entry == "" {
				continue
			}
			if err := add(entry); err != nil {
				return err
			}
		}
		return nil
	}}
}

// URL takes an absolute URL with one of the schemes.
func URL(into *string, schemes ...string) Value {
	return Value{Set: func(text string) error {
		address, err := url.Parse(text)
		isAbsolute := err == nil && slices.Contains(schemes, address.Scheme) && strings.Contains(text, "://")
		if !isAbsolute || address.Host == "" && strings.HasPrefix(address.Scheme, "http") {
			return fmt.Errorf("it is not a URL that starts with %s://", strings.Join(schemes, ":// or "))
		}
		*into = address.Scheme + text[len(address.Scheme):]
		return nil
	}}
}

// HTTP takes an http or https URL.
func HTTP(into *string) Value { return URL(into, "http", "https") }

// WithUUID wraps a Value so that its text must contain the placeholder {uuid}.
func WithUUID(value Value) Value {
	return Value{Set: func(text string) error {
		if !strings.Contains(text, "{uuid}") {
			return errors.New("it does not contain {uuid}")
		}
		return value.Set(text)
	}}
}

// Folder takes the path of a folder that exists.
func Folder(into *string) Value {
	return Value{Set: func(text string) error {
		*into = text
		_, err := os.ReadDir(text)
		return err
	}}
}
