package config

import (
	"fmt"
	"slices"
	"strings"
)

// Key opens the routes that are not public, as far as its scope goes.
type Key struct {
	Name, Secret string
	Scope        Scope
}

// Scope is what a key may do.
type Scope string

// The scopes, as API_KEYS spells them.
const (
	Operate  Scope = ""
	ReadOnly Scope = "read"
	Publish  Scope = "publish"
	Consume  Scope = "consume"
)

func (c *Config) addKey(entry string) error {
	parts := strings.Split(entry, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	var scope Scope
	if len(parts) == 3 {
		scope = Scope(strings.ToLower(parts[2]))
	}
	isWellFormed := len(parts) == 2 || slices.Contains([]Scope{ReadOnly, Publish, Consume}, scope)
	if !isWellFormed || parts[0] == "" || parts[1] == "" {
		return fmt.Errorf("key %d is not name:secret, or that followed by :read, :publish or :consume", len(c.Keys)+1)
	}
	for _, other := range c.Keys {
		if other.Secret == parts[1] {
			return fmt.Errorf("key %d has the same secret as an earlier one", len(c.Keys)+1)
		}
	}
	c.Keys = append(c.Keys, Key{parts[0], parts[1], scope})
	return nil
}
