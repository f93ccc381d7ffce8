package story

import (
	"path"
	"slices"
	"strings"
)

// recording is one file of a video or an audio. mediaType may be "".
type recording struct{ address, mediaType string }

// playable lists the formats that browsers play, the most widely supported first, by media type and by extension.
var playable = strings.Fields("video/mp4 .mp4 video/webm .webm audio/mpeg .mp3 audio/mp4 .m4a audio/ogg .ogg")

func (r recording) kind() string {
	mediaType, _, _ := strings.Cut(strings.ToLower(r.mediaType), ";")
	if mediaType != "" {
		return mediaType
	}
	address, _, _ := strings.Cut(r.address, "?")
	return strings.ToLower(path.Ext(address))
}

func (r recording) isSubtitles() bool {
	return strings.HasPrefix(r.kind(), "text/") || slices.Contains([]string{".vtt", ".srt", "application/x-subrip"}, r.kind())
}

// element returns the HTML element that plays the recording.
func (r recording) element() string {
	if strings.HasPrefix(r.kind(), "audio/") || slices.Contains([]string{".mp3", ".m4a", ".ogg"}, r.kind()) {
		return "audio"
	}
	return "video"
}

// bestRecording is the file that most browsers play, and is zero where there is none. It also returns the addresses of the subtitles.
func bestRecording(files []recording) (best recording, subtitles []string) {
	rank := func(r recording) int {
		if at := slices.Index(playable, r.kind()); at >= 0 {
			return at
		}
		return len(playable)
	}
	for _, file := range files {
		if file.isSubtitles() {
			subtitles = append(subtitles, file.address)
		} else if best.address == "" || file.address != "" && rank(file) < rank(best) {
			best = file
		}
	}
	return best, subtitles
}
