package fronts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHeadlineLosesItsFormattingAndKeepsItsWords(t *testing.T) {
	for source, want := range map[string]string{
		"Fish &amp; chips": "Fish & chips",
		"<strong>Review:</strong> &Eacute;ire&#8217;s": "Review: Éire’s",
		`<P><A HREF="/x">One</A><BR/>two</P>`:          "One two",
		"H<sub>2</sub>O&nbsp;costs &lt;b&gt;":          "H2O costs <b>",
		"R&D at AT&T: x&copy=1, a <b and c> d":         "R&D at AT&T: x&copy=1, a <b and c> d",
		"Why <script>x</script> is <em>bad</em>":       "Why <script>x</script> is bad",
		"&amp;amp; &unknown;":                          "&amp; &unknown;",
	} {
		assert.Equal(t, want, text(unformatted(source)), source)
	}
}
