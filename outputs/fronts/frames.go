package fronts

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
)

// A frame cannot take the height of its content by itself. So a front with an embed runs these two scripts, and no others.
var (
	//go:embed embed.js
	embedScript template.JS
	//go:embed framed.js
	framedScript string
)

// scriptSource is how a Content-Security-Policy allows one inline script.
func scriptSource(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// framed is the document of a frame that shows a snap's HTML. Its own policy keeps the snap's scripts from running.
func framed(html string) string {
	return `<!doctype html><html lang="en"><meta charset="utf-8">` +
		`<meta http-equiv="Content-Security-Policy" content="script-src ` + scriptSource(framedScript) + `">` +
		`<title>Embedded content</title><base target="_top"><style>body{margin:0}</style><script>` + framedScript + `</script>` + html
}

// policyOf lets a front have frames, and the scripts that size them, only where it has an embed.
func (o *Output) policyOf(front *pressedFront) string {
	if len(front.embeds()) == 0 {
		return o.frame.Policy()
	}
	return o.frame.Policy("frame-src http: https:", "script-src "+scriptSource(string(embedScript))+" "+scriptSource(framedScript))
}
