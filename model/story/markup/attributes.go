package markup

import (
	"cmp"
	"regexp"
	"strings"
)

var hidingStyle = regexp.MustCompile(`(?i)(^|[;\s])(display\s*:\s*none|visibility\s*:\s*hidden)`)

// isHidden reports whether a browser would show nothing of an element. An element with hidden="until-found" counts as shown.
func isHidden(tag *Tag) bool {
	for _, attribute := range tag.Attributes {
		if attribute.Key == "hidden" && !strings.EqualFold(attribute.Val, "until-found") {
			return true
		}
		if attribute.Key == "style" && hidingStyle.MatchString(attribute.Val) {
			return true
		}
	}
	return false
}

// keptAttributes returns the attributes that the policy keeps, as alternating names and values.
func keptAttributes(tag *Tag) (kept []string) {
	for _, attribute := range tag.Attributes {
		if attribute.Key == "href" || attribute.Key == "src" { // addressesOf handles these two, which are the commonest.
			continue
		}
		if attributes["*."+attribute.Key] || attributes[tag.Name+"."+attribute.Key] {
			kept = append(kept, attribute.Key, attribute.Val)
		}
	}
	kept = append(addressesOf(tag), kept...)
	switch tag.Name {
	case "video", "audio":
		kept = append(kept, "controls", "controls", "preload", "none")
	case "table": // A wide table scrolls, and a keyboard can scroll it only if it can take the focus.
		kept = append(kept, "tabindex", "0")
	}
	if class := classOf(tag); class != "" {
		kept = append(kept, "class", class)
	}
	return kept
}

// addressesOf gives the attributes that hold addresses, or that links lead to.
func addressesOf(tag *Tag) []string {
	switch tag.Name {
	case "a":
		if tag.Get("id") == "" {
			return []string{"href", Href(tag.Get("href")), "id", tag.Get("name")}
		}
		return []string{"href", Href(tag.Get("href"))}
	case "img": // Without an alt, a screen reader would read its address out.
		return []string{"src", imageSource(tag), "srcset", strings.Join(candidates(tag.Get("srcset")), ", "), "alt", tag.Get("alt")}
	case "source":
		return []string{"src", Source(tag.Get("src")), "srcset", strings.Join(candidates(tag.Get("srcset")), ", ")}
	case "video":
		return []string{"src", Source(tag.Get("src")), "poster", Source(tag.Get("poster"))}
	case "audio", "track":
		return []string{"src", Source(tag.Get("src"))}
	}
	return nil
}

func classOf(tag *Tag) string {
	if tag.Class != "" {
		return tag.Class
	}
	class := ""
	for name := range strings.FieldsSeq(tag.Get("class")) {
		class = cmp.Or(classes[name], class)
	}
	return class
}

// imageSource is "" for a picture with no safe address. data-src has the picture that a script would load in place of src.
func imageSource(tag *Tag) string {
	if address := cmp.Or(Source(tag.Get("data-src")), Source(tag.Get("src"))); address != "" {
		return address
	}
	for _, candidate := range candidates(tag.Get("srcset")) {
		address, _, _ := strings.Cut(candidate, " ")
		return address
	}
	return ""
}

var descriptor = regexp.MustCompile(`^(\d+w|\d*\.?\d+x)?$`)

// candidates lists the safe entries of a srcset, each an address with perhaps a width or a density. An address may hold commas.
func candidates(srcset string) (safe []string) {
	const space, maxCandidates = " \t\r\n\f", 50
	for range maxCandidates {
		srcset = strings.TrimLeft(srcset, space+",")
		if srcset == "" {
			break
		}
		address, size := srcset, ""
		if end := strings.IndexAny(srcset, space); end >= 0 {
			address = srcset[:end]
		}
		srcset = srcset[len(address):]
		if !strings.HasSuffix(address, ",") {
			size, srcset, _ = strings.Cut(srcset, ",")
		}
		address, size = strings.Trim(Source(address), ","), strings.TrimSpace(size)
		if Source(address) != "" && descriptor.MatchString(size) {
			safe = append(safe, strings.TrimSpace(address+" "+size))
		}
	}
	return safe
}
