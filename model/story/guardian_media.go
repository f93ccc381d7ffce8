package story

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model/story/markup"
)

// expiryOf is when the rights to an atom end, or zero. The Content API gives it in milliseconds.
func expiryOf(atom members) time.Time {
	for _, path := range []string{"data.media.metadata.expiryDate", "contentChangeDetails.expiry.date"} {
		if at := atom.time(path); !at.IsZero() {
			return at
		}
		if milliseconds := number(atom.code(path)); milliseconds > 0 {
			return time.UnixMilli(int64(milliseconds))
		}
	}
	return time.Time{}
}

// hasExpired reports whether an atom's rights have ended. It also records a future expiry in the page, which must be made again then.
func (b guardianBody) hasExpired(atom members) bool {
	at := expiryOf(atom)
	if !at.After(b.targets.now) {
		return !at.IsZero()
	}
	if b.page.Expires.IsZero() || at.Before(b.page.Expires) {
		b.page.Expires = at
	}
	return false
}

func (b guardianBody) expired(atom members) {
	b.Block("aside.box", func() {
		b.Put("p", cmp.Or(atom.line("data.media.title"), atom.line("title")))
		b.Put("p.meta", "This is no longer available, since the rights to it have expired.")
	})
}

// activeAssets returns the assets of a media atom's active version, or of its latest version if none is marked active.
func activeAssets(data members) []members {
	assets := data.objects("assets")
	active := number(data.code("activeVersion"))
	if !data.has("activeVersion") {
		for _, asset := range assets {
			active = max(active, number(asset.code("version")))
		}
	}
	return slices.DeleteFunc(assets, func(asset members) bool { return asset.has("version") && number(asset.code("version")) != active })
}

// mediaAtom plays a file, and links to a video that another site's player holds.
func (b guardianBody) mediaAtom(title string, data members) {
	poster := cmp.Or(bestAsset(data.objects("posterImage.assets")).line("file"), data.line("posterUrl", "coverUrl"))
	files := []recording{{data.line("trackUrl"), "audio/mpeg"}}
	elsewhere := ""
	for _, asset := range activeAssets(data) {
		id, platform := asset.line("id"), strings.ToLower(asset.line("platform"))
		switch {
		case strings.EqualFold(asset.line("assetType"), "subtitles"):
			files = append(files, recording{id, "text/vtt"})
		case platform == "youtube":
			elsewhere = youTube(id)
		case platform == "facebook" || platform == "dailymotion":
			elsewhere = cmp.Or(elsewhere, otherPlayer(platform, id))
		case markup.IsAddress(id):
			files = append(files, recording{id, asset.line("mimeType")})
		}
	}
	if file, subtitles := bestRecording(files); file.address != "" {
		b.Player(file.element(), file.address, poster, subtitles...)
		b.Put("p", title)
	} else {
		b.Image(poster, "")
		b.In("p", func() { b.Link(elsewhere, cmp.Or(title, watchLabel(elsewhere))) })
	}
	b.prose(data.text("description"))
}

func watchLabel(address string) string {
	if address == "" {
		return ""
	}
	return "View this video"
}

func youTube(id string) string { return "https://www.youtube.com/watch?v=" + url.QueryEscape(id) }

func otherPlayer(platform, id string) string {
	switch {
	case markup.IsAddress(id):
		return id
	case platform == "facebook":
		return "https://www.facebook.com/watch/?v=" + url.QueryEscape(id)
	}
	return "https://www.dailymotion.com/video/" + url.PathEscape(id)
}
