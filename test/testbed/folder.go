package testbed

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Folder is a bucket's folder that can fail, as an unreachable bucket does.
type Folder struct {
	// Path holds the files, also while the service cannot reach them.
	Path string

	bed  *Bed
	link string
}

// UseFolder gives later replicas a folder as the bucket of a setting.
func (b *Bed) UseFolder(setting string) *Folder {
	f := &Folder{Path: b.T.TempDir(), bed: b, link: filepath.Join(b.T.TempDir(), "bucket")}
	f.Mend()
	b.Env[setting] = "file://" + f.link
	return f
}

// Break fails every read and write.
func (f *Folder) Break() { f.point(os.DevNull) }

// Mend undoes Break.
func (f *Folder) Mend() { f.point(f.Path) }

func (f *Folder) point(at string) {
	require.NoError(f.bed.T, os.Symlink(at, f.link+".new"))
	require.NoError(f.bed.T, os.Rename(f.link+".new", f.link))
}

// Read is nil for a file that is not there.
func (f *Folder) Read(key string) []byte {
	text, _ := os.ReadFile(filepath.Join(f.Path, key))
	return text
}

// Names lists a folder within it, which need not exist.
func (f *Folder) Names(folder string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(f.Path, folder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
