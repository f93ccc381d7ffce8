package bucket

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// One syncfs for 128 snapshots takes a third of the CPU and a quarter of the time that an fsync of each path does.
// It also writes whatever else is waiting for that file system, so it is used only for many paths, and while little is waiting.
const (
	syncfsFromPaths = 32
	syncfsMaxDirty  = 128 << 20
)

// syncfsTypes are the file systems on which syncfs is known to reach the disk. On FUSE, for one, it does nothing.
var syncfsTypes = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}

// syncfsReportsErrors is true from Linux 5.17 on. Before that, syncfs could succeed although the disk had failed.
var syncfsReportsErrors = sync.OnceValue(func() bool {
	var system unix.Utsname
	var major, minor int
	if unix.Uname(&system) != nil {
		return false
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 17)
})

// syncTogether syncs the first path's file system where that pays, and returns the paths that must still be synced by themselves.
func syncTogether(paths []string) (left []string, err error) {
	if len(paths) < syncfsFromPaths || !syncfsReportsErrors() || !isLittleDirty() {
		return paths, nil
	}
	first, err := openFile(paths[0], os.O_RDONLY)
	if err != nil {
		return paths, ignoreNotExist(err)
	}
	defer first.Close()
	descriptor := int(first.Fd())
	var system unix.Statfs_t
	var own unix.Stat_t
	isKnown := unix.Fstatfs(descriptor, &system) == nil && slices.Contains(syncfsTypes, uint32(system.Type))
	if !isKnown || unix.Fstat(descriptor, &own) != nil {
		return paths, nil
	}
	if err := unix.Syncfs(descriptor); err != nil {
		return nil, &fs.PathError{Op: "syncfs", Path: paths[0], Err: err}
	}
	left = []string{paths[0]} // Without a journal, ext4's syncfs may write metadata after it has flushed the disk's cache.
	for _, path := range paths[1:] {
		var other unix.Stat_t
		if unix.Stat(path, &other) != nil || other.Dev != own.Dev {
			left = append(left, path)
		}
	}
	return left, nil
}

// isLittleDirty reports whether the machine is known to have at most syncfsMaxDirty bytes that wait for a disk.
func isLittleDirty() bool {
	memory, _ := os.ReadFile("/proc/meminfo") // Without it, the scan fails.
	_, figures, _ := strings.Cut(string(memory), "\nDirty:")
	var dirty, writing int64
	_, err := fmt.Sscanf(figures, "%d kB\nWriteback: %d", &dirty, &writing)
	return err == nil && (dirty+writing)<<10 <= syncfsMaxDirty
}
