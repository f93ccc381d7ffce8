package fronts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// layout is a container type. Its slices are written as in docs/fronts.md: F is a full-width card, W three quarters,
// H a half, T a third and Q a quarter; lower case is a headline of that width; / starts a slice.
type layout struct {
	// style is a CSS class.
	style string
	// leads make a container dynamic: its cards go by group, and the first lead that they can fill comes first.
	leads []lead
	// slices is indexed by how many of the remaining cards are in the group counted or above. The last entry also serves higher counts.
	slices  []string
	counted group
}

// lead is a slice that takes only cards of a group or above.
type lead struct {
	group group
	slice string
}

func fixed(slices string) layout { return layout{slices: []string{slices}} }

var (
	biggestFirst = []lead{{huge, "F"}, {veryBig, "2H"}, {veryBig, "F"}}
	links        = layout{style: "links", slices: []string{"20q"}}

	layouts = map[string]layout{
		"*":                         fixed("4Q"),
		"fixed/thrasher":            {style: "thrasher", slices: []string{"F"}},
		"fixed/small/slow-I":        fixed("F"),
		"fixed/small/slow-II":       fixed("2H"),
		"fixed/small/slow-III":      fixed("H 2Q"),
		"fixed/small/slow-IV":       fixed("4Q"),
		"fixed/small/slow-V-mpu":    fixed("4Q"),
		"fixed/small/slow-V-half":   fixed("H 4h"),
		"fixed/small/slow-V-third":  fixed("2Q 3h"),
		"fixed/small/fast-VIII":     fixed("2Q 6q"),
		"fixed/medium/slow-VI":      fixed("W Q / 4Q"),
		"fixed/medium/slow-VII":     fixed("H 2Q / 4Q"),
		"fixed/medium/slow-XII-mpu": fixed("3T / 6t"),
		"fixed/medium/fast-XI":      fixed("H 2Q / 8q"),
		"fixed/medium/fast-XII":     fixed("4Q / 8q"),
		"fixed/large/slow-XIV":      fixed("W Q / 4Q / 8q"),
		"static/feature/2":          fixed("2H"),
		"scrollable/feature":        fixed("3T"),
		"scrollable/small":          fixed("8q"),
		"news/auto":                 fixed("4Q / 8q"),
		"news/special":              fixed("H 2Q / 4q"),
		"features":                  fixed("3T / 6t"),
		"features/*":                fixed("3T / 6t"),
		"comment/*":                 fixed("2Q 6q"),
		"nav/*":                     links,
		"news/most-popular":         {style: "links ranked", slices: links.slices},
		"news":                      {leads: []lead{{standard, "F"}}, slices: []string{"4Q / 8q"}},
		"flexible/*":                {leads: []lead{{standard, "F"}}, slices: []string{"4Q / 8q"}},
		"dynamic/fast":              {leads: biggestFirst, counted: big, slices: []string{"12q", "Q 9q", "2Q 6q", "3Q 3q", "4Q"}},
		"dynamic/slow":              {leads: biggestFirst, counted: big, slices: []string{"8h", "H 4h", "2Q 4h"}},
		"dynamic/package": {style: "package", leads: []lead{{big, "F"}},
			slices: []string{"", "F", "W Q", "W Q 2q", "W Q 2q", "F / 4Q", "F / 4Q / 4q"}},
	}
)

// layoutOf returns a collection type's layout, or the default layout for an unknown or empty type.
func layoutOf(collectionType string) (_ layout, known bool) {
	collectionType = strings.TrimSpace(collectionType)
	family, _, _ := strings.Cut(collectionType, "/")
	for _, wanted := range []string{collectionType, family + "/*"} {
		for name, l := range layouts {
			if strings.EqualFold(name, wanted) {
				return l, true
			}
		}
	}
	return layouts["*"], collectionType == ""
}

// gridColumns is the width of a slice. The letters' widths are in the same columns.
const gridColumns = 12

var widths = map[string]int{"F": 12, "W": 9, "H": 6, "T": 4, "Q": 3}

// column is a part of a slice: a card, some headlines, or headlines beneath a card.
type column struct {
	Width     int
	Card      *card
	Headlines []card
	// Across is how many headlines stand side by side.
	Across int
}

// arrange fills the slices, and returns the cards that go behind "show more".
func (l layout) arrange(cards []card) (rows [][]column, more []card) {
	atLeast := func(g group) (count int) {
		for _, c := range cards {
			if c.Card.Group >= g {
				count++
			}
		}
		return count
	}
	fill := func(notation string) {
		for slice := range strings.SplitSeq(notation, "/") {
			var row []column
			row, cards = fillSlice(slice, cards)
			if row != nil {
				rows = append(rows, row)
			}
		}
	}
	if l.leads != nil {
		cards = slices.SortedStableFunc(slices.Values(cards), func(a, b card) int { return cmp.Compare(b.Card.Group, a.Card.Group) })
	}
	for _, lead := range l.leads {
		needed, _ := parseItem(lead.slice)
		if atLeast(lead.group) >= needed {
			fill(lead.slice)
			break
		}
	}
	fill(l.slices[min(atLeast(l.counted), len(l.slices)-1)])
	return rows, cards
}

// parseItem reads an item of a slice, such as 2Q.
func parseItem(item string) (count int, letter string) {
	count, _ = strconv.Atoi(item[:len(item)-1]) // A missing number means 1.
	return max(count, 1), item[len(item)-1:]
}

// fillSlice gives headlines the width that the cards leave, or puts them beneath the last card where there is none.
func fillSlice(slice string, cards []card) (row []column, left []card) {
	free := gridColumns
	for item := range strings.FieldsSeq(slice) {
		count, letter := parseItem(item)
		width := widths[strings.ToUpper(letter)]
		taken := cards[:min(count, len(cards))]
		cards = cards[len(taken):]
		switch {
		case len(taken) == 0:
		case letter == strings.ToUpper(letter):
			for i := range taken {
				row = append(row, column{Width: width, Card: &taken[i]})
				free -= width
			}
		case free == 0:
			row[len(row)-1].Headlines, row[len(row)-1].Across = taken, 1
		default:
			row = append(row, column{Width: free, Headlines: taken, Across: free / width})
		}
	}
	return row, cards
}
