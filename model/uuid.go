package model

import "strings"

// UUID identifies a document. It is always in lower case, with hyphens.
type UUID string

const uuidLength = 36

// ParseUUID accepts any letter case and surrounding space.
func ParseUUID(text string) (UUID, bool) {
	text = strings.TrimSpace(text)
	if len(text) != uuidLength {
		return "", false
	}
	for i := range uuidLength {
		c := text[i]
		hyphen := i == 8 || i == 13 || i == 18 || i == 23
		digit := '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
		if hyphen && c != '-' || !hyphen && !digit {
			return "", false
		}
	}
	return UUID(strings.ToLower(text)), true
}

// TrailingUUID reads a UUID, or a URL whose path ends in one.
func TrailingUUID(text string) (UUID, bool) {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	text = strings.TrimRight(text, "/ \t\r\n")
	return ParseUUID(text[strings.LastIndexAny(text, "/:")+1:])
}
