package fronts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// cardsIn makes a card for each digit, of that group, whose headline is its place.
func cardsIn(groups string) []card {
	cards := make([]card, len(groups))
	for i := range cards {
		cards[i].Card.Group, cards[i].Header.Headline = group(groups[i]-'0'), fmt.Sprint(i)
	}
	return cards
}

// sketch writes a card as its letter and headlines as a count and a letter, and then how many are behind "show more".
func sketch(rows [][]column, more []card) string {
	letters := map[int]string{12: "F", 9: "W", 6: "H", 4: "T", 3: "Q"}
	var out strings.Builder
	for _, row := range rows {
		for _, c := range row {
			if c.Card != nil {
				out.WriteString(letters[c.Width])
			}
			if c.Headlines != nil {
				fmt.Fprint(&out, len(c.Headlines), strings.ToLower(letters[c.Width/c.Across]))
			}
		}
		out.WriteString(" ")
	}
	return fmt.Sprint(out.String(), "+", len(more))
}

func TestCardsFillTheirContainersSlices(t *testing.T) {
	t.Parallel()
	many := strings.Repeat("0", 14)
	for _, c := range []struct{ kind, groups, want string }{
		{"fixed/small/slow-V-third", many, "QQ3h +9"},
		{"fixed/medium/slow-XII-mpu", many, "TTT 6t +5"},
		{"FIXED/large/slow-xiv ", many, "WQ QQQQ 8q +0"},
		{"fixed/medium/slow-VII", "0300", "HQQ Q +0"},
		{"unknown/type", many, "QQQQ +10"},
		{"nav/list", many, "14q +0"},
		{"dynamic/fast", many, "12q +2"},
		{"dynamic/fast", many + "31", "F Q9q +5"},
		{"dynamic/fast", "211" + many, "F QQ6q +8"},
		{"dynamic/fast", "22211" + many, "HH QQQ3q +11"},
		{"dynamic/fast", "11111", "QQQQ +1"},
		{"dynamic/slow", "32" + many, "F H4h +10"},
		{"dynamic/slow", many, "8h +6"},
		{"dynamic/slow", "111" + many, "QQ4h +11"},
		{"dynamic/package", "1", "F +0"},
		{"dynamic/package", "001", "F WQ +0"},
		{"dynamic/package", "000", "WQ1q +0"},
		{"dynamic/package", "00000", "F QQQQ +0"},
		{"dynamic/package", many, "F QQQQ 4q +5"},
	} {
		layout, _ := layoutOf(c.kind)
		assert.Equal(t, c.want, sketch(layout.arrange(cardsIn(c.groups))), "%s with %s", c.kind, c.groups)
	}
}

func TestEveryLayoutPlacesEachCardOnceWithinTheGrid(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		cards := cardsIn(rapid.StringMatching(`[0-3]{0,4}0{0,16}`).Draw(t, "groups"))
		for kind, l := range layouts {
			rows, placed := l.arrange(cards)
			placed = append([]card{}, placed...)
			for _, row := range rows {
				width := 0
				for _, c := range row {
					if width, placed = width+c.Width, append(placed, c.Headlines...); c.Card != nil {
						placed = append(placed, *c.Card)
					}
				}
				require.LessOrEqual(t, width, gridColumns, kind)
			}
			require.ElementsMatch(t, cards, placed, kind)
		}
	})
}
