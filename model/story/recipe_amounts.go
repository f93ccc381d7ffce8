package story

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/model/story/markup"
)

// ingredient prefers the editor's own line to one that is put together from its parts.
func ingredient(m members) string {
	line := m.plain("text")
	if line == "" {
		amount := span(m.object("amount"))
		if !metricUnits[strings.ToLower(m.line("unit"))] {
			amount = spanInFractions(m.object("amount"))
		}
		// Editors put the comma at the end of the name, at the start of the suffix, or nowhere.
		line = strings.TrimRight(joined(" ", amount, m.line("unit"), m.line("prefix"), m.line("name")), ", ")
		suffix := strings.Trim(m.line("suffix"), ", ")
		if strings.HasPrefix(suffix, "(") {
			line = joined(" ", line, suffix)
		} else {
			line = joined(", ", line, suffix)
		}
	}
	if m.is("optional", true) && !strings.Contains(strings.ToLower(line), "optional") {
		line += " (optional)"
	}
	return line
}

// metricUnits are written with decimals, and all others with fractions.
var metricUnits = markup.Set("g kg mg ml cl dl l litre litres cm mm")

// span writes {min, max} as "2" or "2–3".
func span(amount members) string {
	return strings.Join(slices.Compact(amount.lines("min", "max")), "–")
}

func spanInFractions(amount members) string {
	ends := amount.lines("min", "max")
	for i, end := range ends {
		ends[i] = inFractions(end)
	}
	return strings.Join(slices.Compact(ends), "–")
}

var fractions = map[string]float64{
	"⅛": 0.125, "¼": 0.25, "⅓": 1.0 / 3, "⅜": 0.375, "½": 0.5, "⅝": 0.625, "⅔": 2.0 / 3, "¾": 0.75, "⅞": 0.875,
}

// inFractions writes 1.5 as 1½. It allows for a third that has been cut to two places, and leaves any other number as it is.
func inFractions(written string) string {
	const tolerance = 0.007
	amount, err := strconv.ParseFloat(written, 64)
	if err != nil {
		return written
	}
	whole, part := math.Modf(amount)
	for sign, value := range fractions {
		if math.Abs(part-value) < tolerance {
			return strings.TrimPrefix(strconv.FormatFloat(whole, 'f', 0, 64), "0") + sign
		}
	}
	return written
}
